"""Calls to a language model. The functions that import litellm run in the worker process."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import Any

from msgspec import Struct

from ...playbook.render import tokens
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
    status, said = getattr(error, "status_code", None), str(error).lower()
    if isinstance(error, litellm.Timeout):
        return Fault.TIMEOUT, f"gave no answer in {endpoint.timeout:g} s (see `model_timeout`)"
    if status in (402, 429) or "credit balance" in said or "insufficient_quota" in said:
        return Fault.QUOTA, "reported that its quota or rate limit is used up"
    if "provider not provided" in said:
        return Fault.UNREACHABLE, "is not a LiteLLM name such as openai/NAME (see `model`)"
    if "connection error" in said or "connection refused" in said:
        return Fault.UNREACHABLE, "could not be reached (see `api_base`)"
    if status in (401, 403) or "api_key" in said or "api key" in said:
        return Fault.DOWN, "has no API key or refused it (set the provider's key variable)"
    if status == 404:
        return Fault.DOWN, "is not known to its server (see `model` and `api_base`)"
    if isinstance(error, litellm.ContextWindowExceededError) or status == 413:
        return Fault.REJECTED, "found a prompt too long (lower `batch_tokens`)"
    if status in (400, 422):
        return Fault.REJECTED, f"rejected a request with HTTP {status}"
    return Fault.DOWN, f"failed with {type(error).__name__}"
