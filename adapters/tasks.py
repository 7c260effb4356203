"""Task sets: JSON Lines, or one JSON list."""

import json
from pathlib import Path
from string import ascii_uppercase

from ..playbook.errors import UserError
from ..playbook.redact import redact
from ..playbook.task import Task
from .decode import NotJsonError, values
from .fields import encoded, first, listed, mapping, text_of
from .verdicts import field_name

QUESTIONS = ("instruction", "context", "passage", "prompt", "problem", "input", "query", "question")
"""A task is all of these that it has, in this order."""
ANSWERS = (
    "target", "answer", "answers", "final_answer", "ground_truth", "expected", "expected_answer",
    "expected_output", "ideal", "gold", "label", "output", "completion", "reference", "solution",
)  # fmt: skip
MAX_BYTES = 64 << 20


def read(path: Path) -> list[Task]:
    """A file's tasks, redacted."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            fault = f"is not a file of at most {MAX_BYTES >> 20} MiB"
            raise UserError(f"{path} {fault if path.exists() else 'does not exist'}.")
        data = path.read_bytes()
        records = list(values(data.decode(json.detect_encoding(data)).encode()))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except NotJsonError as error:
        raise UserError(
            f'{path}, line {error.line} is not JSON. Write one task a line, such as {{"question": '
            '"What is 2 + 2?", "answer": "4"}.'
        ) from error
    if not records:
        raise UserError(f"{path} holds no tasks.")
    return [_task(record, f"{path}, task {number}") for number, record in enumerate(records, 1)]


def _task(record: object, where: str) -> Task:
    fields = {field_name(name): value for name, value in mapping(record).items()}
    parts = [_text(fields.get(name)) for name in QUESTIONS]
    question = "\n\n".join(dict.fromkeys(filter(None, parts))) or _text(
        first(fields, "task", "text")
    )
    if not question:
        raise UserError(f"{where} has no question. Put it in one of: {', '.join(QUESTIONS)}.")
    label = first(fields, *ANSWERS)
    answers = _answers(label)
    if choices := listed(first(fields, "choices", "options")):
        lettered = dict(zip(ascii_uppercase, map(encoded, choices), strict=False))
        question += "".join(f"\n{letter}. {choice}" for letter, choice in lettered.items())
        answers = _chosen(lettered, label, answers)
    return Task(redact(question), tuple(map(redact, answers)), where)


def _text(value: object) -> str:
    """A field as text. It may be a list of chat messages."""
    turns = [mapping(each).get("content") for each in listed(value)]
    if turns and all(turns):
        return "\n\n".join(map(text_of, turns))
    return "" if value in ([], {}) else encoded(value).strip()


def _answers(label: object) -> list[str]:
    """A list of texts gives alternatives. Any other list, such as [1, 2], is one answer."""
    label = mapping(label).get("text", label)  # SQuAD
    several = label == [] or (listed(label) and all(type(one) is str for one in listed(label)))
    each = listed(label) if several else [label]
    # GSM8K gives the working, then "#### 72".
    return [text for one in each if (text := encoded(one).rpartition("\n#### ")[2].strip())]


def _chosen(lettered: dict[str, str], label: object, answers: list[str]) -> list[str]:
    """A choice is right by its letter or its text. A JSON integer counts the choices from 0."""
    for place, (letter, choice) in enumerate(lettered.items()):
        if label == place if type(label) is int else letter in answers or choice in answers:
            return [f"{letter}. {choice}", letter, choice]
    return answers
