"""Gets bullets ready for recall by meaning. Until then they are found by their words."""

from ...store import attachments, embeddings
from ..publish.index_cache import indexes
from ..publish.publishing import publish
from ..runtime import Runtime

BATCH = 1000
"""Bullets to embed between one publishing and the next."""


def due(runtime: Runtime) -> bool:
    """Whether there is work worth loading the model for."""
    if not runtime.settings.meaning:
        return False
    waiting, active = embeddings.census(runtime.store)
    if waiting or attachments.unembedded(runtime.store, 1):
        return True
    return indexes(runtime).lexicon() is None and bool(
        active or attachments.documents(runtime.store)
    )


def prepare(runtime: Runtime) -> int:
    """Make the lexicon if there is none, embed the bullets that wait, and say how many did."""
    embeddings.prune(runtime.store)
    if not due(runtime):
        runtime.clear_error("meaning")
        return 0
    from ...jobs.recall import embedding
    from ...store import lexicon

    done = 0
    with runtime.job("meaning"):
        if indexes(runtime).lexicon() is None:
            lexicon.save(runtime.workers.run(embedding.distil), indexes(runtime).lexicon_file)
            indexes(runtime).refresh([None])
        while True:  # bullets first: a large folder of files takes long
            if texts := embeddings.waiting(runtime.store, BATCH):
                vectors = runtime.workers.run(embedding.vectors, list(texts.values()))
                embeddings.keep(runtime.store, zip(texts, texts.values(), vectors, strict=True))
                publish(runtime)
                done += len(texts)
            elif passages := attachments.unembedded(runtime.store, BATCH // 4):
                vectors = runtime.workers.run(embedding.vectors, passages)
                attachments.keep_vectors(runtime.store, passages, vectors)
            else:
                break
    return done
