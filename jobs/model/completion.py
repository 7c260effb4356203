"""Calls to a language model. The functions that import litellm run in the worker process."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from typing import Any

from msgspec import Struct

from ...playbook.render import tokens
from .faults import TOO_LONG, Fault, diagnose, too_slow
from .proxy import direct_to_this_machine

_FRAMING = 64
"""Tokens that a chat template may add to a prompt."""

_OFFLINE = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_MODE": "PRODUCTION",  # or it loads the current folder's .env
}


class Prompt(Struct, frozen=True):
    """What is sent."""

    system: str
    user: str

    @property
    def tokens(self) -> int:
        """About how many tokens it is."""
        return tokens(self.system) + tokens(self.user)

    @property
    def ceiling(self) -> int:
        """The most tokens that it can be, whatever the tokenizer: one a byte."""
        return len(self.system.encode()) + len(self.user.encode()) + _FRAMING


class Endpoint(Struct, frozen=True):
    """A model, and the limits of one call to it."""

    model: str
    api_base: str
    reply_tokens: int
    timeout: float
    effort: str = ""
    """How hard it should think, or "" for its own default."""


class Reply(Struct, frozen=True):
    """What came of a prompt."""

    text: str = ""
    fault: Fault | None = None
    problem: str = ""
    """The fault in our own words. A provider's may quote the prompt or the key."""
    tokens: int = 0
    """The prompt's and the reply's, by the provider's count. 0 when it gave none."""
    dollars: float = 0.0


def complete(endpoint: Endpoint, prompts: Sequence[Prompt]) -> list[Reply]:
    """Send prompts in parallel, each exactly once. The replies are in the prompts' order."""
    litellm = offline_litellm(endpoint.api_base)
    with ThreadPoolExecutor(len(prompts)) as threads:
        return list(threads.map(partial(_call, litellm, endpoint), prompts))


def price(model: str, sent: int, received: int) -> float | None:
    """What some tokens cost in US dollars, if litellm knows the model."""
    if model.startswith("agent/"):
        return None
    try:
        return sum(offline_litellm().cost_per_token(model, sent, received)) or None
    except Exception:  # litellm raises a bare one for a model that it does not know
        return None


def offline_litellm(api_base: str = "") -> Any:
    """The library, set to fetch nothing for itself and to reach this machine without a proxy."""
    exempt = os.environ.get("no_proxy")  # noqa: SIM112
    os.environ.update(_OFFLINE | direct_to_this_machine(api_base))
    litellm: Any = import_module("litellm")
    if exempt != os.environ.get("no_proxy"):  # noqa: SIM112
        litellm.in_memory_llm_clients_cache.flush_cache()  # a client reads the variables once
    return litellm


def _call(litellm: Any, endpoint: Endpoint, prompt: Prompt) -> Reply:
    try:
        # A local server needs no key, but the OpenAI client will not start without one.
        keyless = (
            endpoint.api_base
            and litellm.get_llm_provider(endpoint.model)[1] == "openai"
            and not os.environ.get("OPENAI_API_KEY")
        )
        response = litellm.completion(
            model=endpoint.model,
            messages=[
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ],
            api_base=endpoint.api_base or None,
            api_key="none" if keyless else None,
            max_tokens=endpoint.reply_tokens,
            timeout=endpoint.timeout,
            num_retries=0,
            max_retries=0,
        )
        choice, usage = response.choices[0], response.usage
        text: str = (choice.message.content or "").encode(errors="replace").decode()
        used = max(usage.total_tokens or 0, 0)
        dollars = price(endpoint.model, usage.prompt_tokens, usage.completion_tokens) or 0.0
    except Exception as error:
        fault, problem = _diagnose(litellm, endpoint, error)
        return Reply(fault=fault, problem=problem)
    if choice.finish_reason == "length":
        problem = f"was cut off after {endpoint.reply_tokens:,} tokens (see `reply_tokens`)"
        return Reply(text, Fault.NONSENSE, problem, used, dollars)
    return Reply(text, tokens=used, dollars=dollars)


def _diagnose(litellm: Any, endpoint: Endpoint, error: Exception) -> tuple[Fault, str]:
    if isinstance(error, litellm.Timeout):
        return too_slow(endpoint.timeout)
    if isinstance(error, litellm.ContextWindowExceededError):
        return Fault.REJECTED, TOO_LONG
    status = getattr(error, "status_code", None)
    return diagnose(status, str(error), f"failed with {type(error).__name__}")
