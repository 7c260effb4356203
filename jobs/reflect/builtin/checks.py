"""The project's working commands to test, lint, format and build."""

import re
from collections.abc import Iterator

from msgspec import Struct

from ....playbook.bullet import Section
from ....playbook.evidence import Evidence
from .run import Run, portable
from .shell import Command

_LAUNCHER = (
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|rye|pixi) run (?:--(?:extra|group|with) \S+ |--\S+ )*"
    r"|(?:bundle|pnpm|npm|yarn) exec |npx |bunx |uvx |pnpm |yarn "
    r"|docker[ -]compose (?:exec|run) (?:-\S+ )*\w[\w-]* )?"
    r"(?:(?:\S*/)?python[\d.]* (?:-m )?|(?:ba)?sh |node |\S*/\.?bin/)?"
)
_PURPOSES = {
    "test": ("Run the{} tests", r"tests?|run_?tests?|run-tests?|nextest run|spec"),
    "lint": ("Lint{}", r"lint|clippy|vet"),
    "format": ("Format the code{}", r"fmt|format"),
    "types": ("Check types{}", r"type-?check|types|check[:-]types"),
    "build": ("Build{}", r"build|compile"),
    "check": ("Run the{} checks", r"check|verify|validate"),
}
_TOOLS = {
    "test": r"pytest|unittest|jest|vitest(?: run)?|mocha|rspec|phpunit|ctest|tox|playwright test",
    "lint": r"ruff check|flake8|pylint|eslint|golangci-lint run|rubocop|biome check|pre-commit run",
    "format": r"ruff format|black|prettier|gofmt",
    "types": r"mypy|pyright|tsc",
}
_TASK_RUNNER = (
    r"(?:(?:npm|pnpm|yarn|bun|make|just|task|mise|cargo|go|dotnet|mvn|gradle|\./gradlew|\./mvnw"
    r"|rake|mix|swift|bazel|deno|composer|(?:\./)?manage\.py|zig|flutter|rails|sbt|stack|cabal"
    r"|turbo|poe)(?: (?:-C|--filter|--prefix|-w) \S+)?(?: run| task)? )"
)
_FORMS = [
    (purpose, re.compile(rf"{_LAUNCHER}(?P<core>{form})(?= |$)"))
    for purpose, (_, task) in _PURPOSES.items()
    for form in (
        rf"{_TASK_RUNNER}(?:{task})(?:[:_-](?P<variant>[\w:-]+))?",
        rf"(?:[\w.-]+/)+(?:{task})(?:\.(?:sh|py|js))?|run_?{purpose}s?\.(?:sh|py)",
        _TOOLS.get(purpose, "(?!)"),
    )
]
_HINT = re.compile("|".join([*(task for _, task in _PURPOSES.values()), *_TOOLS.values()]))
_SELECTS = {"-run", "-k", "-t", "--filter", "--grep", "-g", "--testNamePattern", "--tests"}
_COSMETIC = re.compile(r"-[vqsx]+|--(?:verbose|quiet|silent|no-header|(?:no-)?color\S*|tb=\w+)")


class Check(Struct, frozen=True):
    """A command that tests, lints, formats or builds."""

    purpose: str
    variant: str
    """Which of several, as `e2e` is in `test:e2e`."""
    runner: str
    """The command without its arguments."""
    core: str
    """The runner without what launches it."""


def recognise(command: Command) -> Check | None:
    """The check that a command makes, if it makes one."""
    text = command.text[:300]
    if _HINT.search(text) and not command.looks:
        for purpose, form in _FORMS:
            if match := form.match(text):
                variant = match.groupdict().get("variant") or ""
                return Check(purpose, variant, match[0], match["core"].removeprefix("./"))
    return None


def checks(run: Run, fixed: set[int]) -> Iterator[Evidence]:
    """A row for each check that passed. The results in `fixed` are already told as fixes."""
    told: set[str] = set()
    for act in run.acts:
        folder = ""
        for command in act.commands if act.worked else ():
            if command.words[0] == "cd":
                inside = re.fullmatch(r"(?:\./)?(\w[\w./-]*)", command.words[-1])
                folder = f"cd {inside[1]} && " if inside else ""
            check = recognise(command)
            if not check or not act.succeeded or run.scratch(command) or "||" in act.call.text:
                continue
            exact, general = _forms(command, check)
            if not portable(exact) or run.held([exact], act):
                exact = general
            if not portable(folder + general):
                continue
            literal = re.sub(r"(?: -[\w-]+)? <(?:name|path)>| <target>| --(?= |$)", "", general)
            if act.result.seq in fixed:
                told.add(check.runner)
            yield run.row(
                "check",
                [check.purpose, check.variant],
                [act.call, act.result],
                word(check.purpose, check.variant, folder + exact),
                section=Section.COMMANDS,
                quote=command.full,
                commands=[check.runner],
                held=run.held([check.runner, literal, *folder.split(" && ")[:-1]], act),
                purpose=check.purpose,
                variant=check.variant,
                core=check.core,
                exact=folder + exact,
                general=folder + general,
                told="yes" if check.runner in told else "",
            )


def _forms(command: Command, check: Check) -> tuple[str, str]:
    """The command with only its one-off values blanked, and with all its targets blanked too."""
    arguments = command.text[len(check.runner) :].split()
    exact: list[str] = []
    general: list[str] = []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if before in _SELECTS or before == "-o":
            exact.append("<path>" if before == "-o" else "<name>")
            general += [before, exact[-1]]
        elif not _COSMETIC.fullmatch(argument):
            exact.append(argument)
            if argument in ("--", ".", "./...") or re.match(r"--[\w-]+=", argument):
                general.append(argument)
            elif not argument.startswith("-") and "<target>" not in general:
                general.append("<target>")
    start = [*command.env, check.runner]
    return " ".join(start + exact).removesuffix(" --"), " ".join(start + general).removesuffix(
        " --"
    )


def word(purpose: str, variant: str, command: str, narrow: str = "", other: str = "") -> str:
    """A check as advice. `narrow` picks out one test, and `other` is a runner-up."""
    doing = _PURPOSES[purpose][0]
    variant = variant.upper() if variant == "ci" else variant
    named = f" {variant}" if doing.startswith("Run") else f" ({variant})"
    text = f"{doing.format(named if variant else '')} with `{command}`"
    text += f" or `{other}`" if other else ""
    return f"{text}; for one test, `{narrow}`." if narrow else f"{text}."
