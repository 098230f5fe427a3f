"""SAM 2.1 (Ravi and others, 2024): from clicks and a box to one object's mask."""

from pathlib import Path

import numpy as np
import scipy
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch.nn import functional
from transformers import Sam2Model
from transformers.utils import logging

from campaign.files import write_whole
from imagery.render import Rgb
from label_configs.prompts import Prompt
from ml_backend.device import best_device, fast_precision
from ml_backend.pretrained import model_folder

SIDE = 1024
MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
LEVELS = ("fine", "middle", "coarse")


class Sam:
    def __init__(self, model: str) -> None:
        # It would warn that the weights for video are left out.
        logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self._device = best_device()
        network = Sam2Model.from_pretrained(model_folder(model), use_safetensors=True)
        self._network = network.to(self._device).eval()

    @torch.inference_mode()
    def embed(self, picture: Rgb, path: Path) -> None:
        image = torch.tensor(picture).permute(2, 0, 1)[None] / 255
        image = functional.interpolate(image, (SIDE, SIDE), mode="bilinear", antialias=True)
        with fast_precision(self._device):
            levels = self._network.get_image_embeddings(
                ((image - MEAN) / DEVIATION).to(self._device)
            )
        tensors = {n: x.cpu().half().contiguous() for n, x in zip(LEVELS, levels, strict=True)}
        write_whole(path, save(tensors | {"shape": torch.tensor(picture.shape[:2])}))

    @torch.inference_mode()
    def outline(self, embedding: Path, prompt: Prompt) -> NDArray[np.bool_]:
        stored = load_file(embedding, str(self._device))
        given = {}
        if prompt.clicks:
            clicks = torch.tensor(prompt.clicks, device=self._device)[None, None]
            given = {"input_points": clicks[..., :2] * SIDE, "input_labels": clicks[..., 2].int()}
        if prompt.box:
            given["input_boxes"] = torch.tensor([[prompt.box]], device=self._device) * SIDE
        is_ambiguous = len(prompt.clicks) == 1 and not prompt.box
        with fast_precision(self._device):
            found = self._network(
                image_embeddings=[stored[name].float() for name in LEVELS],
                multimask_output=is_ambiguous,
                **given,
            )
        # One click may mean a roof's face, the roof or the block. SAM is surest of the face.
        drafts = found.pred_masks[0, 0].float().cpu()
        by_size = sorted(drafts, key=lambda draft: _pointed_at((draft > 0).numpy(), prompt).sum())
        logits = by_size[len(by_size) // 2]
        logits = functional.interpolate(
            logits[None, None], stored["shape"].tolist(), mode="bilinear"
        )
        return _pointed_at((logits[0, 0] > 0).numpy(), prompt)


def _pointed_at(painted: NDArray[np.bool_], prompt: Prompt) -> NDArray[np.bool_]:
    """The parts that were clicked, or else the largest: SAM also marks specks elsewhere."""
    parts, count = scipy.ndimage.label(painted, np.ones((3, 3)))
    if count < 2:
        return painted
    clicks = np.reshape([(y, x) for x, y, is_on in prompt.clicks if is_on], (-1, 2))
    rows, columns = (clicks * painted.shape).clip(0, np.subtract(painted.shape, 1)).astype(int).T
    clicked = parts[rows, columns]
    return np.isin(
        parts, clicked[clicked > 0] if clicked.any() else np.bincount(parts[painted]).argmax()
    )
