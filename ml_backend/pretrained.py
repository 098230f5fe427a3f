"""The pretrained encoder's weights. Only the first use needs a connection."""

import logging
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

from ml_backend.errors import ModelError

ENCODER = "mobilenetv2_100"
REPOSITORY = f"timm/{ENCODER}.ra_in1k"  # Apache 2.0.
WEIGHTS = "model.safetensors"


def encoder_weights() -> Path:
    cached = try_to_load_from_cache(REPOSITORY, WEIGHTS)
    if isinstance(cached, str):
        return Path(cached)
    # The hub's client would report each retry, and what software is installed here.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS))
    except Exception as error:  # Its errors have no common base.
        raise ModelError(
            f"Cannot download the pretrained encoder {REPOSITORY} from {constants.ENDPOINT} "
            f"({type(error).__name__}). Connect once and try again, or copy the Hugging Face "
            "cache (HF_HOME) from a machine that has it."
        ) from error
