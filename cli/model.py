"""The language model's part in `learn` and `status`."""

from collections import Counter

import click

from .output import Data, agreed, count, note, plain
from .perform import perform


def offer_history(learned: Data, logs: Data, yes: bool) -> Data:
    """Show what old sessions would cost, and send them on a yes. Returns the state afterwards."""
    if not (learned["model"] and learned["model"]["history_sessions"]):
        return learned
    preview = perform("preview", **logs)
    if preview["requests"]:
        note(_summary(preview))
        if not agreed(
            "Some of these sessions are from before you named the model. Send them?", yes
        ):
            return learned
    only = "" if logs.get("paths") else logs.get("project", "")
    changes = perform("send_history", sessions=preview["history"], project=only)
    state = perform("learn", project=only) if only else perform("status")
    state = {name: value for name, value in state.items() if not name.startswith("new_")}
    return learned | state | {"changes": Counter(learned["changes"]) + Counter(changes)}


def tell_preview(preview: Data) -> None:
    """Print every request, then their sum."""
    shown: set[str] = set()
    for number, request in enumerate(preview["requests"], 1):
        if request["system"] not in shown:
            click.secho(f"# Sent with every request to the {request['role']}", bold=True)
            click.echo(request["system"])
            shown.add(request["system"])
        about = f"{request['role']}, {plain(request['project'])}, {request['tokens']:,} tokens"
        click.secho(f"# Request {number} ({about})", bold=True)
        click.echo(plain(request["user"]) + "\n")
    click.echo(_summary(preview))
    if preview["history"]:
        click.echo(f"Old sessions ({len(preview['history']):,}) are sent only after your yes.")


def spending(model: Data) -> str:
    """The model's day, in a line."""
    today = model["today"]
    dollars = f" (${today['dollars']:,.2f})" if today["dollars"] else ""
    parts = [
        f"{model['name']}: {today['tokens']:,} of {model['daily_tokens']:,} tokens today{dollars}",
        count(today["calls"], "call"),
        f"{today['failed_calls']:,} failed",
    ]
    if model["waiting_sessions"]:
        parts.append(f"{count(model['waiting_sessions'], 'session')} waiting")
    if model.get("terms"):
        parts.append("drawn from your own plan")
    return ", ".join(parts)


def _summary(preview: Data) -> str:
    local = [f"  {plain(project)}: local-only, never sent" for project in preview["local_only"]]
    terms = [preview["terms"]] if preview.get("terms") else []
    if not preview["requests"]:
        return "\n".join([f"Nothing would be sent to {preview['model']}.", *local, *terms])
    dollars = preview["dollars"]
    return "\n".join(
        [
            f"{preview['model']} would get {count(len(preview['requests']), 'request')}:",
            *(f"  {plain(name)}: {count(n, 'session')}" for name, n in preview["projects"].items()),
            *local,
            f"That is about {preview['tokens']:,} tokens, and at most {preview['reply_tokens']:,} "
            "in reply. "
            + (f"It costs about ${dollars:,.2f}." if dollars else "Its price is unknown."),
            "Second rounds, the Curator's calls and any that keep blocks come on top.",
            "The Curator also gets redacted lines of these projects' instruction files, such as "
            "AGENTS.md and CLAUDE.md.",
            f"No more than {preview['daily_tokens']:,} tokens are used in a day. The rest waits.",
            *terms,
        ]
    )
