"""`share`."""

import click

from .command import json_option, project_option, sleeptime, yes_option
from .output import Data, agreed, note, plain, report
from .perform import perform


@sleeptime.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--why", default="", metavar="TEXT", help="The reason, for whoever reviews it.")
@click.option("--approve", is_flag=True, help="Say yes to these risky items or guards of the file.")
@click.option("--revoke", is_flag=True, help="Take that yes back.")
@project_option("The checkout. Default: the current folder's.", ".")
@yes_option
@json_option
def share(
    ids: tuple[str, ...],
    why: str,
    approve: bool,
    revoke: bool,
    project: str,
    yes: bool,
    as_json: bool,
) -> None:
    """Move bullets to the repository's `.sleeptime/playbook.md`. With no ID, list that file."""
    options = [each for each in (why, approve, revoke) if each]
    if len(options) > 1 or (options and not ids):
        raise click.UsageError("Give IDs, and at most one of --why, --approve and --revoke.")
    if approve or revoke:
        _decide(ids, project, approve, yes)
    elif ids:
        ids = _add(ids, project, why)
    else:
        perform("managed_files")  # a pull may have changed what they should hold
    found = perform("shared", folder=project)
    if ids:
        found["items"] = [each for each in found["items"] if each["id"] in ids]
    elif not found["path"]:
        note("This checkout has no team playbook. `sleeptime share ID...` starts one.")
    report(found, as_json, lambda _: [click.echo(_card(each)) for each in found["items"]])
    for text in found["skipped"]:
        note(f"Not given to agents: {text}")
    if found["problem"]:
        raise click.ClickException(plain(found["problem"]))


def _add(ids: tuple[str, ...], folder: str, why: str) -> tuple[str, ...]:
    from ..daemon.share import write

    arguments = {"folder": folder, "ids": ids, "why": why}
    draft = write.share(lambda name, values: perform(name, **values), arguments)
    note(plain(f"Read {draft['path']} and commit it. Edit or delete these there from now on."))
    return tuple(draft["ids"].values())


def _decide(ids: tuple[str, ...], folder: str, approve: bool, yes: bool) -> None:
    items = {each["id"]: each for each in perform("shared", folder=folder)["items"]}
    if unknown := [id for id in ids if id not in items]:
        raise click.ClickException(f"The file has no {unknown[0]}. `sleeptime share` lists it.")
    if approve and not yes:
        note("\n".join(_card(items[id]) for id in ids))
        if not agreed("Approve this wording, and any guards?", yes):
            raise click.ClickException("Nothing was approved. --yes approves without asking.")
    keys = [items[id]["key"] for id in ids]
    perform("approve_shared", folder=folder, keys=keys, approved=approve)


def _card(item: Data) -> str:
    lines = [f"[{item['id']}] {item['content']}"]
    for guard in item["guards"]:
        lines.append(f"  {'reminds before' if guard['remind'] else 'denies'} `{guard['command']}`")
    if item["waiting"]:
        why = f"Held, since {item['risk']}" if item["risk"] else "Its guards are not in force"
        lines.append(f"  {why}. To say yes: sleeptime share --approve {item['id']}")
    return plain("\n".join(lines))
