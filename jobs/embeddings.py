"""The small local models. They load only in the worker process, and only here."""

import os
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..playbook.embeddings import DIMENSIONS
from ..playbook.errors import UserError

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TIMEOUT_SECONDS = 5
"""Seconds to wait for the model hub's first answer."""


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """Return a vector of length 1 for each text, so that a dot product is a cosine."""
    if not texts:
        return np.empty((0, DIMENSIONS), np.float32)
    return load().encode(list(texts), normalize_embeddings=True, show_progress_bar=False)


@cache
def load(name: str = MODEL, kind: str = "SentenceTransformer") -> Any:
    """Open a model with one of sentence-transformers' classes, downloading it the first time."""
    hub: Any = import_module("huggingface_hub")

    try:
        if downloaded(name):
            try:
                return _open(name, kind, offline=True)
            except (OSError, ValueError, TypeError):
                pass  # A download was cut short: finish it.
        # Offline, the loader would retry each of a dozen files for minutes. Ask once instead.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), timeout=TIMEOUT_SECONDS)
        return _open(name, kind, offline=False)
    except Exception as error:  # The hub's client, its HTTP library and torch share no base class.
        raise UserError(
            f"The model {name} is not on this machine and could not be downloaded "
            f"({type(error).__name__}). Try again online, or set HF_HOME to a folder that holds it."
        ) from error


def downloaded(name: str) -> bool:
    """Whether a model's weights are on this machine."""
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(name, "model.safetensors"), str)


def _open(name: str, kind: str, *, offline: bool) -> Any:
    # torch's oneDNN would keep a kernel for each of 1,024 shapes of batch: hundreds of megabytes.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "32")
    import sentence_transformers
    import torch
    from transformers.utils import logging

    logging.disable_progress_bar()
    model = getattr(sentence_transformers, kind)(name, device="cpu", local_files_only=offline)
    # bfloat16 gives the same vectors three times as fast, but only where it is not emulated.
    native = torch.cpu.get_capabilities().get("avx512_bf16")
    return model.bfloat16() if name == MODEL and native else model
