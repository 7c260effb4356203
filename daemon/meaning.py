"""Gets bullets ready for recall by meaning. Until then they are found by their words."""

from ..store import meanings
from .memory import Memory

BATCH = 1000
"""Bullets to embed between one publishing and the next."""


def due(memory: Memory) -> bool:
    """Whether there is work worth loading the model for."""
    if not memory.settings.meaning:
        return False
    waiting, active = meanings.census(memory.store)
    return bool(waiting or (active and memory.shelf.lexicon() is None))


def prepare(memory: Memory) -> int:
    """Make the lexicon if there is none, embed the bullets that wait, and say how many did."""
    meanings.prune(memory.store)
    if not due(memory):
        return 0
    from ..jobs import meaning
    from ..store import lexicon

    done = 0
    with memory.job("meaning"):
        if memory.shelf.lexicon() is None:
            lexicon.save(memory.workers.run(meaning.distil), memory.shelf.lexicon_file)
            memory.shelf.refresh([None])
        while texts := meanings.waiting(memory.store, BATCH):
            vectors = memory.workers.run(meaning.vectors, list(texts.values()))
            meanings.keep(memory.store, zip(texts, texts.values(), vectors, strict=True))
            memory.publish()
            done += len(texts)
    return done
