"""U-Net, U-Net++, LinkNet, FPN and DeepLab, from segmentation-models-pytorch."""

from pathlib import Path

from torch import Tensor, nn

from imagery.scene import Layout
from ml_backend.errors import ModelError
from ml_backend.networks.parts import RARE, Fusion, one_batch
from ml_backend.recipe import Recipe


class PublishedNetwork(nn.Module):
    """With several dates, each level is fused on its way from the encoder to the decoder."""

    stride = 32
    rate, jitter = 3e-3, 0.15

    def __init__(self, recipe: Recipe, layout: Layout, weights: Path | None) -> None:
        import segmentation_models_pytorch as smp  # Slow, and the default network does without.

        super().__init__()
        try:
            whole = smp.create_model(
                recipe.network.replace("+", "plus"),
                f"tu-{recipe.encoder}",
                encoder_weights=True if weights else None,
                in_channels=layout.bands,
                classes=recipe.classes - 1,
                pretrained_cfg_overlay={"file": weights},
            )
        except (AssertionError, RuntimeError, TypeError, ValueError) as error:
            raise ModelError(
                f"{recipe.encoder} cannot be the encoder of {recipe.network}. "
                "Choose a convolutional one, such as resnet18 or efficientnet_b0."
            ) from error
        self.encoder, self.decoder, self.head = (
            whole.encoder,
            whole.decoder,
            whole.segmentation_head,
        )
        self.fuse = nn.ModuleList(
            Fusion(layout.dates, channels, channels)
            if layout.dates > 1 and channels
            else nn.Identity()
            for channels in self.encoder.out_channels[1:]
        )
        nn.init.constant_(self.head[0].bias, RARE)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        _, *levels = self.encoder(one_batch(images))
        fused = [fuse(x)[: len(images)] for fuse, x in zip(self.fuse, levels, strict=True)]
        return self.head(self.decoder([images[:, 0], *fused])), fused[-1]
