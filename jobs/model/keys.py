"""Which environment variables a model needs."""

import os
from collections.abc import Sequence

from .completion import offline_litellm


def key_names(models: Sequence[str]) -> list[str]:
    """The variables that litellm reads for some models. Run it in a worker of its own."""
    litellm = offline_litellm()
    os.environ.clear()  # litellm names only the variables that are missing
    return [
        name for model in models for name in litellm.validate_environment(model)["missing_keys"]
    ]
