"""Gets bullets ready for recall by meaning. Until then they are found by their words."""

from collections.abc import Callable, Mapping
from typing import TypeVar, TypeVarTuple

from ...store import attachments, embeddings
from ..publish.index_cache import indexes
from ..publish.publishing import publish
from ..runtime import Runtime

R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")

LOCK = "local models"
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
            lexicon.save(run_model(runtime, embedding.distil), indexes(runtime).lexicon_file)
            indexes(runtime).refresh({None}, set())
        while True:  # bullets first: a large folder of files takes long
            if texts := embeddings.waiting(runtime.store, BATCH):
                bullet_vectors(runtime, texts)
                publish(runtime)
                done += len(texts)
            elif passages := attachments.unembedded(runtime.store, BATCH // 4):
                vectors = run_model(runtime, embedding.vectors, passages)
                attachments.keep_vectors(runtime.store, passages, vectors)
            else:
                break
    return done


def bullet_vectors(runtime: Runtime, texts: Mapping[str, str]) -> dict[str, bytes]:
    """The vectors of some bullets, by id. Those that no other job has stored yet are made now."""
    from ...jobs.recall import embedding

    with runtime.lock(LOCK):
        found = embeddings.of_bullets(runtime.store, list(texts))
        if missing := {id: text for id, text in texts.items() if id not in found}:
            made = runtime.workers.run(embedding.vectors, list(missing.values()))
            embeddings.keep(runtime.store, zip(missing, missing.values(), made, strict=True))
            found.update(zip(missing, made, strict=True))
    return found


def run_model(runtime: Runtime, function: Callable[[*Arguments], R], *arguments: *Arguments) -> R:
    """Call a function in a worker. Jobs take turns, so that only one worker holds the models."""
    with runtime.lock(LOCK):
        return runtime.workers.run(function, *arguments)
