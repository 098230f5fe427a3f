"""A `label-studio-ml` backend as its tutorial has it, on the stock recipe's network.

Its weights are untrained, which costs the same. It returns the truth as its mask, so that its
reply is no larger than a trained one's.
"""

import io
import sys
import tempfile
from pathlib import Path

import httpx
import numpy as np
import segmentation_models_pytorch as smp
from label_studio_ml.api import init_app
from label_studio_ml.model import LabelStudioMLBase
from label_studio_sdk.converter.brush import mask2rle
from PIL import Image

from benchmarks import stock
from ml_backend.device import best_device

NETWORK = smp.Unet("tu-resnet18", encoder_weights=None, in_channels=6).to(best_device()).eval()
CLIENT = httpx.Client(trust_env=False)
TRUTHS = {path.name: np.asarray(Image.open(path)) for path in Path(sys.argv[2]).iterdir()}


class Plain(LabelStudioMLBase):
    def predict(self, tasks, **kwargs):
        return [{"result": [self._region(task["data"])], "score": 0.5} for task in tasks]

    def _region(self, data):
        files = (io.BytesIO(CLIENT.get(data[date]).content) for date in ("before", "after"))
        stacked = np.dstack([np.asarray(Image.open(file)) for file in files])
        stock.predict(NETWORK, stacked.transpose(2, 0, 1))
        rle = mask2rle((TRUTHS[Path(data["after"]).stem + ".png"] > 0) * np.uint8(255))
        value = {"format": "rle", "rle": rle, "brushlabels": ["Roof"]}
        return {"type": "brushlabels", "from_name": "tag", "to_name": "after", "value": value}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        init_app(Plain, model_dir=folder).run("127.0.0.1", int(sys.argv[1]))
