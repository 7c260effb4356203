"""Calls to a language model. The functions that import litellm run in the worker process."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any

from msgspec import Struct

from ...playbook.render import tokens
from .faults import NO_CONNECTION, TOO_LONG, Fault, diagnose, too_slow
from .proxy import direct_to_this_machine

_FRAMING = 64
"""Tokens that a chat template may add to a prompt."""

_UNLISTED = ("agent/", "ollama")
"""Models that are not in litellm's list. It would ask a server at Ollama's default address."""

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
    cut_off: bool = False
    """It reached the endpoint's `reply_tokens`."""


def complete(endpoint: Endpoint, prompts: Sequence[Prompt]) -> list[Reply]:
    """Send prompts in parallel, each exactly once. The replies are in the prompts' order."""
    litellm = offline_litellm(endpoint.api_base)
    with ThreadPoolExecutor(len(prompts)) as threads:
        return list(threads.map(partial(_call, litellm, endpoint), prompts))


def price(model: str, sent: int, received: int) -> float | None:
    """What some tokens cost in US dollars, if litellm knows the model."""
    if model.startswith(_UNLISTED):
        return None
    try:
        return sum(offline_litellm().cost_per_token(model, sent, received)) or None
    except Exception:  # litellm raises a bare one for a model that it does not know
        return None


def traits(model: str) -> tuple[bool, int | None]:
    """Whether a model thinks before it replies, and its longest reply, as far as litellm knows."""
    if model.startswith(_UNLISTED):
        return False, None
    try:
        known = offline_litellm().get_model_info(model)
    except Exception:  # as in `price`
        return False, None
    return bool(known.get("supports_reasoning")), known.get("max_output_tokens")


def offline_litellm(api_base: str = "") -> Any:
    """The library, set to fetch nothing for itself and to reach this machine without a proxy."""
    exempt = os.environ.get("no_proxy")
    os.environ.update(_OFFLINE | direct_to_this_machine(api_base))
    litellm: Any = import_module("litellm")
    if exempt != os.environ.get("no_proxy"):
        litellm.in_memory_llm_clients_cache.flush_cache()  # a client reads the variables once
    return litellm


def _call(litellm: Any, endpoint: Endpoint, prompt: Prompt) -> Reply:
    try:
        response = litellm.completion(
            messages=[
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ],
            api_base=endpoint.api_base or None,
            max_tokens=endpoint.reply_tokens,
            timeout=endpoint.timeout,
            num_retries=0,
            max_retries=0,
            **_options(litellm, endpoint, prompt),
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
        return Reply(text, Fault.NONSENSE, problem, used, dollars, cut_off=True)
    return Reply(text, tokens=used, dollars=dollars)


def _options(litellm: Any, endpoint: Endpoint, prompt: Prompt) -> dict[str, object]:
    """The arguments that depend on the provider."""
    options: dict[str, object] = {"model": endpoint.model}
    if endpoint.effort:
        options |= {"reasoning_effort": endpoint.effort, "drop_params": True}
    provider, _, name = endpoint.model.partition("/")
    if provider in ("ollama", "ollama_chat"):
        # Only the chat API says when a reply was cut off. Ollama cuts a prompt to fit its window
        # in silence, and loads the model again for each new size, so sizes are powers of two.
        window = 1 << (prompt.ceiling // 2 + endpoint.reply_tokens).bit_length()
        options |= {"model": f"ollama_chat/{name}", "num_ctx": window}
    elif endpoint.api_base and litellm.get_llm_provider(endpoint.model)[1] == "openai":
        # A local server needs no key, but the OpenAI client will not start without one.
        options["api_key"] = os.environ.get("OPENAI_API_KEY") or "none"
        if endpoint.effort:  # litellm cannot know what this server's model takes
            options["allowed_openai_params"] = ["reasoning_effort"]
    return options


def _causes(error: BaseException | None) -> Iterator[str]:
    """The names of an error's class and of those that led to it."""
    while error:
        yield type(error).__name__
        error = error.__cause__ or error.__context__


def _diagnose(litellm: Any, endpoint: Endpoint, error: Exception) -> tuple[Fault, str]:
    # litellm calls most of these an internal server error. It also chains errors in circles.
    if {"ConnectError", "ConnectTimeout", "ProxyError"} & set(islice(_causes(error), 20)):
        return Fault.UNREACHABLE, NO_CONNECTION
    if isinstance(error, litellm.Timeout):
        return too_slow(endpoint.timeout)
    if isinstance(error, litellm.ContextWindowExceededError):
        return Fault.REJECTED, TOO_LONG
    status = getattr(error, "status_code", None)
    return diagnose(status, str(error), f"failed with {type(error).__name__}")
