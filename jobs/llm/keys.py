"""Which environment variables a model needs."""

import os
from collections.abc import Sequence

from .completion import _litellm  # pyright: ignore[reportPrivateUsage]


def key_names(models: Sequence[str]) -> list[str]:
    """The variables that litellm reads for some models. Run it in a worker of its own."""
    litellm = _litellm()
    os.environ.clear()  # litellm names only the variables that are missing
    return [
        name for model in models for name in litellm.validate_environment(model)["missing_keys"]
    ]
