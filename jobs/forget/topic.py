"""Finds the texts that are about a topic."""

from collections.abc import Sequence

from ..embeddings import embed

CLOSE = 0.4
"""The least cosine between a topic and a text about it. A person sees the choice before it acts."""


def near(topic: str, texts: Sequence[str]) -> set[int]:
    """The places of the texts that name a topic, or are close to it in meaning."""
    scores: list[float] = (embed(texts) @ embed([topic])[0]).tolist()
    return {
        place
        for place, (text, score) in enumerate(zip(texts, scores, strict=True))
        if score >= CLOSE or f" {topic.casefold()} " in f" {text.casefold()} "
    }
