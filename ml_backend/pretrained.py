"""Pretrained weights. Only the first use needs a connection."""

import logging
from pathlib import Path

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)

from ml_backend.errors import ModelError
from ml_backend.recipe import ENCODER

WEIGHTS = "model.safetensors"


def encoder_weights(encoder: str) -> Path:
    if encoder == ENCODER:
        return _fetched("encoder", "timm/mobilenetv2_100.ra_in1k", WEIGHTS)
    import timm

    if encoder not in timm.list_models(pretrained=True) + timm.list_models():
        raise ModelError(f"timm has no encoder {encoder!r}. Choose one such as resnet18.")
    described = timm.get_pretrained_cfg(encoder)
    if not (repository := described and described.hf_hub_id):
        raise ModelError(f"timm has no weights for {encoder}. Choose one such as resnet18.")
    return _fetched("encoder", repository, WEIGHTS)


def model_folder(name: str) -> Path:
    """Of a model for `transformers`, given as a folder or by its name on the hub."""
    if Path(name).is_dir():
        return Path(name)
    _fetched("model", name, "config.json")
    return _fetched("model", name, WEIGHTS).parent


def _fetched(what: str, repository: str, file: str) -> Path:
    # The hub's client would report each retry, and what software is installed here.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        if isinstance(cached := try_to_load_from_cache(repository, file), str):
            return Path(cached)
        # Without a connection this fails at once, where the download would try for half a minute.
        get_hf_file_metadata(hf_hub_url(repository, file))
        return Path(hf_hub_download(repository, file))
    except Exception as error:  # Its errors have no common base.
        raise ModelError(
            f"Cannot download the pretrained {what} {repository} from {constants.ENDPOINT} "
            f"({type(error).__name__}). Connect once and try again, or copy the Hugging Face "
            "cache (HF_HOME) from a machine that has it."
        ) from error
