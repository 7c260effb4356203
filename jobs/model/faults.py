"""Why a call to a model failed, in our own words. A provider's may quote the prompt or the key."""

import re
from enum import StrEnum


class Fault(StrEnum):
    """Why a prompt has no usable reply."""

    UNSENT = "unsent"
    """The budget or a pause kept it back."""
    UNREACHABLE = "unreachable"
    DOWN = "down"
    QUOTA = "quota"
    TIMEOUT = "timeout"
    REJECTED = "rejected"
    """The model would not take this prompt, though it may take another."""
    NONSENSE = "nonsense"


SIGNED_OUT = "has no API key or refused it (set the provider's key variable)"
TOO_LONG = "found a prompt too long (lower `batch_tokens`)"
NO_CONNECTION = "could not be reached (check the network, any proxy and `api_base`)"

_KNOWN: tuple[tuple[tuple[int, ...], str, Fault, str], ...] = (
    (
        (402, 429),
        r"credit balance|insufficient_quota|(usage|spend) limit|(hit|reached) your .{0,40}limit"
        r"|quota exceeded|rate limit reached|exhausted your|out of (credits|extra usage)",
        Fault.QUOTA,
        "reported that its quota, plan or rate limit is used up",
    ),
    (
        (),
        r"provider not provided",
        Fault.UNREACHABLE,
        "is not a LiteLLM name such as openai/NAME (see `model`)",
    ),
    (
        (),
        r"scheme for proxy",
        Fault.UNREACHABLE,
        "is behind a proxy whose address must start with http://, https:// or socks5://",
    ),
    (
        (),
        r"connection (error|refused|failed)|(unable|failed) to connect|fetch failed"
        r"|error sending request",
        Fault.UNREACHABLE,
        NO_CONNECTION,
    ),
    (
        (),
        r"location is not supported|region.{0,40} not supported",
        Fault.DOWN,
        "is not offered in this country or region",
    ),
    (
        (401,),
        r"api[_ ]key|not logged in|/login|(sign|log) in again|auth method",
        Fault.DOWN,
        SIGNED_OUT,
    ),
    ((403,), "", Fault.DOWN, "is not open to this account or key (see `model`)"),
    ((404,), "", Fault.DOWN, "is not known to its server (see `model` and `api_base`)"),
    ((413,), r"context.?(window|length)|prompt is too long", Fault.REJECTED, TOO_LONG),
    ((400, 422), "", Fault.REJECTED, "rejected a request with HTTP {status}"),
)
"""HTTP statuses, words that mean the same under any status, and what they come to. First wins."""


def diagnose(status: int | None, said: str, otherwise: str) -> tuple[Fault, str]:
    """The fault and the problem that an error's HTTP status and message stand for."""
    for statuses, words, fault, problem in _KNOWN:
        if status in statuses or (words and re.search(words, said[:4000], re.IGNORECASE)):
            return fault, problem.format(status=status)
    return Fault.DOWN, otherwise


def too_slow(seconds: float) -> tuple[Fault, str]:
    """A timeout's fault and problem."""
    return Fault.TIMEOUT, f"gave no answer in {seconds:g} s (see `model_timeout`)"
