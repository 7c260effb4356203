"""Which environment variables a model needs."""

import os
import re
from collections.abc import Sequence

from .completion import offline_litellm

_ENDINGS = "API_KEY|API_BASE|BASE_URL|API_VERSION|AUTH_TOKEN|ORGANIZATION"
_CLOUDS = {
    "bedrock|sagemaker": r"AWS_\w+",
    "vertex": r"VERTEX\w+|GOOGLE_(APPLICATION_CREDENTIALS|CLOUD_\w+)",
    "azure": r"AZURE_(AD_TOKEN|CLIENT_ID|CLIENT_SECRET|TENANT_ID)",
}
"""The providers that sign in through a cloud's own library, and what that reads."""


def variable_patterns(models: Sequence[str]) -> list[str]:
    """Patterns for the variables that some models read. Run it in a worker of its own."""
    litellm = offline_litellm()
    os.environ.clear()  # litellm names only the variables that are missing
    patterns: list[str] = []
    for model in models:
        # litellm's list is short or empty, but a provider's variables start with its name.
        listed: list[str] = litellm.validate_environment(model)["missing_keys"]
        provider = model.partition("/")[0].removesuffix("_chat").upper()
        starts = [provider, *(name.removesuffix("_API_KEY") for name in listed)]
        patterns += [*listed, *(f"{re.escape(start)}_({_ENDINGS})" for start in starts)]
        patterns += [read for cloud, read in _CLOUDS.items() if re.match(cloud, model)]
    return patterns
