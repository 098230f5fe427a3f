"""People, vehicles, animals and furniture in a photo, which are not land cover.

DETR, trained on COCO, finds their boxes, and SAM outlines what is in each.
"""

import logging
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from imagery.render import Rgb
from label_configs.prompts import Prompt
from label_configs.results import Tool
from label_configs.tracing import Pen

SURE = 0.9
SIDE = 640
COVER = {"potted plant", "broccoli"}  # What it calls shrubs and trees.
_PEN = Pen(Tool.BRUSH, "", "", None)

log = logging.getLogger(__name__)


def can_find_objects(detector: str) -> bool:
    if detector and not find_spec("transformers"):
        log.warning(
            "People and vehicles are left to the model. To have them masked out, run "
            "`pip install -e '.[assist]'` in the checkout, and export again."
        )
        return False
    return bool(detector)


class ObjectFinder:
    def __init__(self, detector: str, outliner: str) -> None:
        from transformers import DetrForObjectDetection

        from ml_backend.device import best_device
        from ml_backend.pretrained import model_folder
        from ml_backend.sam import Sam

        self._sam, self._device = Sam(outliner), best_device()
        network = DetrForObjectDetection.from_pretrained(
            model_folder(detector), use_safetensors=True
        )
        self._network = network.to(self._device).eval()

    def find(self, picture: Rgb) -> NDArray[np.bool_]:
        found = np.zeros(picture.shape[:2], bool)
        if boxes := self._boxes(picture):
            with tempfile.TemporaryDirectory() as folder:
                self._sam.embed(picture, embedding := Path(folder, "embedding"))
                for box in boxes:
                    found |= self._sam.outline(embedding, Prompt(0, _PEN, [], box))
        return found

    def _boxes(self, picture: Rgb) -> list[tuple[float, float, float, float]]:
        import torch
        from torch.nn.functional import interpolate

        from ml_backend.sam import DEVIATION, MEAN

        image = (torch.tensor(picture).permute(2, 0, 1)[None] / 255 - MEAN) / DEVIATION
        image = interpolate(image, scale_factor=SIDE / max(picture.shape), mode="bilinear")
        with torch.inference_mode():
            said = self._network(image.to(self._device))
        scores, labels = said.logits[0].softmax(-1)[:, :-1].max(-1)
        names = self._network.config.id2label or {}
        rows = zip(said.pred_boxes[0].tolist(), scores.tolist(), labels.tolist(), strict=True)
        return [
            (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
            for (x, y, width, height), score, label in rows
            if score >= SURE and names[label] not in COVER
        ]
