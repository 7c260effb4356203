"""The sleep-time half of recall by meaning. These functions run in the worker process."""

import random
import re
import sysconfig
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...playbook.embeddings import BACKGROUND, DIMENSIONS, ENTRY, pieces, quantize
from ...playbook.words import words
from ..embeddings import embed, load

EXAMPLES = 5000
"""Of each kind: real sentences, and strings of words drawn at random."""
LONGEST = 24
EPOCHS = 4

_PIECE = re.compile(r"(##)?[a-z0-9]+")
_SENTENCE = re.compile(r"[A-Z][A-Za-z ,'-]{25,140}\.")


def vectors(texts: Sequence[str]) -> list[bytes]:
    """Embed bullets, in the form that the store keeps."""
    load()  # first, because it refuses quickly when the model cannot be had
    _torch()
    return [row.tobytes() for row in quantize(embed(texts))[0]]


def distil() -> NDArray[Any]:
    """Build the table behind `playbook.meaning.Lexicon`. It takes a minute or two."""
    model = load()
    vocabulary: dict[str, int] = model.tokenizer.get_vocab()
    names = sorted(filter(_PIECE.fullmatch, vocabulary))
    spelling = np.array(names, ENTRY["piece"])
    kinds = _sentences(), _babble(sorted(names, key=vocabulary.__getitem__))
    features = _features(model, [vocabulary[name] for name in names])
    examples, targets = list(chain(*kinds)), [embed(kind) for kind in kinds]
    spelled = [[n for word in words(text) for n in pieces(word, spelling)] for text in examples]
    fitted = _fit(features, spelled, np.concatenate(targets))
    # A sum and not a mean, since a Python without its sources gives no sentences.
    background = np.linalg.qr(np.stack([kind.sum(0) for kind in targets], 1))[0].T
    table = np.empty(len(names) + len(BACKGROUND), ENTRY)
    table["piece"] = [*names, *BACKGROUND]
    table["vector"], table["scale"] = quantize(np.concatenate([fitted, background]))
    return table


def _torch() -> Any:
    """torch on one thread. On a busy machine, more spend their time waiting for each other."""
    import torch

    torch.set_num_threads(1)
    return torch


def _sentences() -> list[str]:
    """Technical English that is on every machine and is nobody's secret: Python's docstrings."""
    library = Path(sysconfig.get_path("stdlib"))
    found: set[str] = set()
    for path in [*library.glob("*.py"), *library.glob("*/*.py")]:
        if path.parent.name not in ("site-packages", "dist-packages", "test", "idlelib"):
            for docstring in path.read_text("utf-8", "replace").split('"""')[1::2]:
                sentences = re.split(r"(?<=\.) ", " ".join(docstring.split()))
                found.update(filter(_SENTENCE.fullmatch, sentences))
    return random.Random(0).sample(sorted(found), min(EXAMPLES, len(found)))


def _babble(names: Sequence[str]) -> list[str]:
    """Everyday words, which docstrings lack. The vocabulary lists the commonest first."""
    common = [name for name in names if name.isalpha() and len(name) > 1]
    drawn = random.Random(0).choices(
        common, [1 / (rank + 30) for rank in range(len(common))], k=8 * EXAMPLES
    )
    return [" ".join(drawn[at : at + 8]) for at in range(0, len(drawn), 8)]


def _features(model: Any, tokens: list[int]) -> Any:
    """Three views of each piece: as a sentence, as that sentence's one token, and as input."""
    torch = _torch()
    encoder, tokenizer = model[0].auto_model, model.tokenizer
    alone = torch.tensor([[tokenizer.cls_token_id, n, tokenizer.sep_token_id] for n in tokens])
    with torch.no_grad():
        states = torch.cat([encoder(input_ids=part).last_hidden_state for part in alone.split(512)])
        states -= states.mean(0)
        inputs = encoder.get_input_embeddings().weight[tokens]
        return torch.cat([states.mean(1) / 5, states[:, 1] / 5, inputs], 1)


def _fit(features: Any, examples: list[list[int]], targets: Any) -> NDArray[np.float32]:
    """Learn a vector and a weight for each piece, so that sums point where the targets do.

    Both are functions of the features, so the many pieces that no example holds gain too.
    """
    torch = _torch()
    torch.manual_seed(0)
    padded = torch.tensor([(example + [-1] * LONGEST)[:LONGEST] for example in examples])
    targets, same = torch.tensor(targets), torch.eye(DIMENSIONS)
    mix = torch.cat([same / 2, same / 4, same * 0]).requires_grad_()
    shift, salience, own = (
        torch.zeros(size, requires_grad=True) for size in (DIMENSIONS, *features.shape[::-1])
    )
    rates = ((mix, 1e-3), (shift, 1e-3), (salience, 1e-2), (own, 3e-2))
    optimizer = torch.optim.Adam([{"params": [value], "lr": rate} for value, rate in rates])
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(padded)).split(128):
            rows = padded[batch]
            seen = features[rows]
            weights = torch.exp(seen @ salience + own[rows]) * (rows >= 0)
            sums = (weights[:, None] @ seen)[:, 0] @ mix + weights.sum(1, keepdim=True) * shift
            optimizer.zero_grad()
            (-torch.cosine_similarity(sums, targets[batch]).mean()).backward()
            optimizer.step()
    table = torch.exp(features @ salience + own)[:, None] * (features @ mix + shift)
    return table.detach().numpy()
