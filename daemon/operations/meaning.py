"""Recall by meaning, on request."""

from ...playbook.refusal import Refusal
from ..learning import meaning
from ..memory import Memory
from . import operation


@operation("admin")
def embed(memory: Memory) -> int:
    """Get every active bullet ready for recall by meaning. Returns how many were waiting."""
    if not memory.settings.meaning:
        raise Refusal("Recall by meaning is off. Set `meaning = true` in the settings first.")
    return meaning.prepare(memory)
