"""Muon (Jordan et al., 2024) for a network's small matrices, and AdamW for the rest.

torch's own Muon takes no convolutions, and works in bfloat16, which most processors emulate.
"""

from functools import partial
from operator import call

import torch
from torch import Tensor, nn

from ml_backend.device import lanes, side_by_side

MOMENTUM = 0.9
DECAY = 0.01
STEPS = 5
LARGEST = 100_000  # Values in a matrix. Orthogonalising more costs more than the step itself.
ADAM_RMS = 0.2  # Updates are scaled to the size of AdamW's, so that one rate serves both.


class Optimiser:
    def __init__(self, network: nn.Module) -> None:
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._momenta = {w: torch.zeros_like(w) for w in weights if _is_small_matrix(w)}
        others = [weight for weight in weights if weight not in self._momenta]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=DECAY, fused=True)

    def step(self, rate: float) -> None:
        """Follow the gradients, and clear them.

        All of it runs in lanes: torch's own threads would go on spinning during the next batch.
        """
        weights = list(self._momenta)
        count = lanes(device := weights[0].device)
        jobs = [partial(self._muon, rate, weights[lane::count]) for lane in range(count)]
        list(side_by_side(call, [*jobs, partial(self._adamw, rate)], device))

    def _adamw(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self._adam.zero_grad()

    @torch.no_grad()
    def _muon(self, rate: float, weights: list[nn.Parameter]) -> None:
        for weight in weights:
            if weight.grad is not None:
                momentum = self._momenta[weight]
                ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
                update = _orthogonal(ahead.flatten(1))
                size = rate * ADAM_RMS * max(update.shape) ** 0.5
                weight.mul_(1 - rate * DECAY).sub_(update.reshape(weight.shape), alpha=size)
                weight.grad = None


def _is_small_matrix(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(weight.shape[:2]) > 4 and weight.numel() <= LARGEST


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with every singular value near 1, by Newton-Schulz steps."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if is_tall else matrix) / (matrix.norm() + 1e-7)
    # Each step multiplies by a polynomial in x xᵀ, so only that small square need be iterated.
    gram, product = x @ x.T, torch.eye(len(x), device=x.device)
    for step in range(STEPS):
        factor = gram.addmm(gram, gram, beta=-4.775, alpha=2.0315)
        factor.diagonal().add_(3.4445)
        product = factor @ product if step else factor
        if step + 1 < STEPS:
            gram = factor @ gram @ factor
    orthogonal: Tensor = product @ x
    return orthogonal.T if is_tall else orthogonal
