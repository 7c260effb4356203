"""Sends prompts to an agent's program, in an empty folder and with its tools off."""

import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from ....client.places import MODEL_CALLS, state
from ..completion import Endpoint, Prompt, Reply
from ..faults import SIGNED_OUT, Fault, diagnose, too_slow
from ..proxy import direct_to_this_machine
from .call import Agent, Answer, Call
from .claude import CLAUDE
from .codex import CODEX
from .gemini import GEMINI

AGENTS = {"claude": CLAUDE, "codex": CODEX, "gemini": GEMINI}
"""By the name of the program."""

_WITHHELD = ("SLEEPTIME_", "NOTIFY_SOCKET", "WATCHDOG_", "CLAUDECODE")
"""Variables that are ours, systemd's, or those of an agent's session that called us."""


def agent_of(model: str) -> Agent | None:
    """The agent that a name such as `agent/claude` or `agent/claude/sonnet` means, if any."""
    kind, program, _ = _parts(model)
    return AGENTS[program] if kind == "agent" else None


def terms(model: str) -> str:
    """What the user agrees to by naming an agent. For another model, ""."""
    if not (agent := agent_of(model)):
        return ""
    return (
        f"{model} runs your own {agent.title}, as you are signed in to it. That draws on your "
        f"plan and its limits, under {agent.vendor}'s terms."
    )


def complete(endpoint: Endpoint, prompts: Sequence[Prompt]) -> list[Reply]:
    """Send prompts one after another. Calls share a folder, so only one may run at a time."""
    return [_call(endpoint, prompt) for prompt in prompts]


def _parts(model: str) -> list[str]:
    return [*model.split("/", 2), "", ""][:3]


def _call(endpoint: Endpoint, prompt: Prompt) -> Reply:
    _, program, model = _parts(endpoint.model)
    agent = AGENTS[program]
    if problem := _obstacle(program, agent.home()):
        problem += " (for a service, run `sleeptime service install` again)"
        return Reply(fault=Fault.UNREACHABLE, problem=problem)
    scratch = Path(state("agent")).resolve()
    shutil.rmtree(scratch, ignore_errors=True)
    (folder := scratch / MODEL_CALLS).mkdir(parents=True)
    (instructions := scratch / "instructions.md").write_text(prompt.system, "utf-8")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(_WITHHELD)}
    environment |= direct_to_this_machine("") | {"TMPDIR": str(scratch), "PWD": str(folder)}
    text = f"Input:\n{prompt.user}"  # a leading `/` or `!` would be taken for a command
    deadline = time.monotonic() + endpoint.timeout
    try:
        call = Call(folder, instructions, text, model, endpoint.effort, environment, deadline)
        return _reply(agent, agent.ask(call))
    except subprocess.TimeoutExpired:
        return Reply("", *too_slow(endpoint.timeout))
    except OSError as error:
        return Reply(fault=Fault.UNREACHABLE, problem=f"could not be started: {error.strerror}")
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _obstacle(program: str, home: Path) -> str:
    if not shutil.which(program):
        return f"needs `{program}`, which is not on the PATH"
    # A sign-in that is renewed and then cannot be saved would be lost.
    if home.exists() and not os.access(home, os.W_OK):
        return f"may not write in {home}"
    return ""


def _reply(agent: Agent, answer: Answer) -> Reply:
    if answer.error is None:
        return Reply(answer.text, tokens=answer.tokens)
    unknown = f"failed (check that {agent.title} works by itself, and is up to date)"
    fault, problem = diagnose(answer.status, answer.error, unknown)
    if problem == SIGNED_OUT:
        fault, problem = Fault.UNREACHABLE, f"is logged out (run `{agent.login}` to sign in)"
    return Reply("", fault, problem, answer.tokens)
