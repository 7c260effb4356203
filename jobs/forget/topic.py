"""Finds the texts that are about a topic."""

from collections.abc import Sequence

from ..embeddings import embed

CLOSE = 0.4
"""The least cosine between a topic and a text about it. A person sees the choice before it acts."""


def near(topic: str, texts: Sequence[str]) -> set[int]:
    """The places of the texts that are close to a topic in meaning."""
    scores: list[float] = (embed(texts) @ embed([topic])[0]).tolist()
    return {place for place, score in enumerate(scores) if score >= CLOSE}
