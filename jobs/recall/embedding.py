"""The sleep-time half of recall by meaning. These functions run in the worker process."""

import random
import re
import sysconfig
from collections.abc import Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...playbook.embeddings import BACKGROUND, DIMENSIONS, ENTRY, pieces, quantize
from ...playbook.words import words
from ..embeddings import embed, load

SENTENCES = 1200
BABBLE = 1600
"""Examples to fit to: real sentences, and strings of words drawn at random."""
LONGEST = 24
EPOCHS = 6

_PIECE = re.compile(r"(##)?[a-z0-9]+")
_SENTENCE = re.compile(r"[A-Z][A-Za-z ,'-]{25,140}\.")


def vectors(texts: Sequence[str]) -> list[bytes]:
    """Embed bullets, in the form that the store keeps."""
    load()  # first, because it refuses quickly when the model cannot be had
    _torch()
    return [row.tobytes() for row in quantize(embed(texts))[0]]


def distil() -> NDArray[Any]:
    """Build the table behind `playbook.embeddings.Lexicon`."""
    model = load()
    _torch()  # or `embed` would use every thread
    vocabulary: dict[str, int] = model.tokenizer.get_vocab()
    names = sorted(filter(_PIECE.fullmatch, vocabulary))
    spelling = np.array(names, ENTRY["piece"])
    kinds = _sentences(), _babble(sorted(names, key=vocabulary.__getitem__))
    examples, targets = list(chain(*kinds)), [embed(kind) for kind in kinds]
    spell = cache(partial(pieces, names=spelling))
    spelled = [[n for word in words(text) for n in spell(word)] for text in examples]
    fitted = _fit(
        _features(model, [vocabulary[n] for n in names]), spelled, np.concatenate(targets)
    )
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
    return random.Random(0).sample(sorted(found), min(SENTENCES, len(found)))


def _babble(names: Sequence[str]) -> list[str]:
    """Everyday words, which docstrings lack. The vocabulary lists the commonest first."""
    common = [name for name in names if name.isalpha() and len(name) > 1]
    drawn = random.Random(0).choices(
        common, [1 / (rank + 30) for rank in range(len(common))], k=8 * BABBLE
    )
    return [" ".join(drawn[at : at + 8]) for at in range(0, len(drawn), 8)]


def _features(model: Any, tokens: list[int]) -> Any:
    """Two views of each piece: as the one word of a sentence, and as input to the model.

    The pieces of a row share one [CLS] and one [SEP], and are masked from each other. That costs
    a third of what a row for each piece would.
    """
    torch, width = _torch(), 62
    encoder, tokenizer = model[0].auto_model, model.tokenizer
    order = torch.randperm(len(tokens), generator=torch.Generator().manual_seed(0))
    places = torch.cat([order, order[: -len(tokens) % width]]).view(-1, width)
    ids, ends = torch.tensor(tokens), torch.tensor([tokenizer.cls_token_id, tokenizer.sep_token_id])
    mask = torch.eye(2 + width, dtype=torch.bool)
    mask[:2] = mask[:, :2] = True
    positions = torch.tensor([[0, 2] + [1] * width])
    encode = partial(encoder, attention_mask=mask[None, None], position_ids=positions)
    with torch.no_grad():
        features = torch.empty(len(tokens), 2 * DIMENSIONS)
        for rows in places.split(16):
            states = encode(torch.cat([ends.expand(len(rows), 2), ids[rows]], 1)).last_hidden_state
            inputs = encoder.get_input_embeddings()(ids[rows])
            features[rows] = torch.cat([states[:, 2:] / 5, inputs * 2], 2).float()
        return features.sub_(features.mean(0))


def _fit(features: Any, examples: list[list[int]], targets: Any) -> NDArray[np.float32]:
    """Learn a vector and a weight for each piece, so that sums point where the targets do.

    Both are functions of the features, so the many pieces that no example holds gain too.
    """
    torch = _torch()
    torch.manual_seed(0)
    padded = torch.tensor([(example + [-1] * LONGEST)[:LONGEST] for example in examples])
    targets = torch.tensor(targets)
    mix = (0.75 * torch.eye(features.shape[1], DIMENSIONS)).requires_grad_()
    shift, salience, own = (
        torch.zeros(size, requires_grad=True) for size in (DIMENSIONS, *features.shape[::-1])
    )
    rates = ((mix, 2e-3), (shift, 1e-3), (salience, 1e-2), (own, 1e-2))
    optimizer = torch.optim.Adam([{"params": [value], "lr": rate} for value, rate in rates])
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(padded)).split(128)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for batch in batches:
        rows = padded[batch]
        seen = features[rows]
        weights = torch.exp(seen @ salience + own[rows]) * (rows >= 0)
        sums = (weights[:, None] @ seen)[:, 0] @ mix + weights.sum(1, keepdim=True) * shift
        optimizer.zero_grad()
        (-torch.cosine_similarity(sums, targets[batch]).mean()).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        weights = torch.exp(features @ salience + own)
        return torch.addmm(shift, features, mix).mul_(weights[:, None]).numpy()
