"""Gets bullets ready for recall by meaning. Until then they are found by their words."""

from ...store import documents, meanings
from ..memory import Memory

BATCH = 1000
"""Bullets to embed between one publishing and the next."""


def due(memory: Memory) -> bool:
    """Whether there is work worth loading the model for."""
    if not memory.settings.meaning:
        return False
    waiting, active = meanings.census(memory.store)
    if waiting or documents.unembedded(memory.store, 1):
        return True
    return memory.shelf.lexicon() is None and bool(active or documents.documents(memory.store))


def prepare(memory: Memory) -> int:
    """Make the lexicon if there is none, embed the bullets that wait, and say how many did."""
    meanings.prune(memory.store)
    if not due(memory):
        memory.excuse("meaning")
        return 0
    from ...jobs import meaning
    from ...store import lexicon

    done = 0
    with memory.job("meaning"):
        if memory.shelf.lexicon() is None:
            lexicon.save(memory.workers.run(meaning.distil), memory.shelf.lexicon_file)
            memory.shelf.refresh([None])
        while True:  # bullets first: a large folder of files takes long
            if texts := meanings.waiting(memory.store, BATCH):
                vectors = memory.workers.run(meaning.vectors, list(texts.values()))
                meanings.keep(memory.store, zip(texts, texts.values(), vectors, strict=True))
                memory.publish()
                done += len(texts)
            elif passages := documents.unembedded(memory.store, BATCH // 4):
                vectors = memory.workers.run(meaning.vectors, passages)
                documents.keep_vectors(memory.store, passages, vectors)
            else:
                break
    return done
