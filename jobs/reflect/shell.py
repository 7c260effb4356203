"""Shell text as a list of simple commands: enough to compare two of them, never to run one."""

import re
from functools import lru_cache

import tree_sitter_bash
from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_WRAPPERS = ("timeout", "gtimeout", "time", "env", "nohup", "nice", "exec")
"""Programs that only run another."""
_WRAPPER_ARGUMENT = re.compile(r"-.*|[\d.]+[smhd]?|(?:SIG)?[A-Z]+")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


class Command(Struct, frozen=True):
    """One program with its arguments, each as typed."""

    words: tuple[str, ...]
    env: tuple[str, ...] = ()
    """The assignments before it, or those that `export` makes."""
    wrapper: tuple[str, ...] = ()
    """What stands before it only to run it, such as `timeout 60`."""
    writes: tuple[str, ...] = ()
    """The files that its output is redirected to."""
    piped: bool = False
    """Its output goes into a pipe, which hides its exit code."""
    filter: bool = False
    """It reads from a pipe."""
    nested: bool = False
    """It stands inside `$(...)`, so it only makes an argument for another command."""
    folder: str = ""
    """Where it ran, from the session's folder. Only a whole session tells that."""

    @property
    def text(self) -> str:
        """The program and its arguments."""
        return " ".join(self.words)

    @property
    def full(self) -> str:
        """The command with its assignments and its wrapper."""
        return " ".join(self.env + self.wrapper + self.words)


@lru_cache(maxsize=1024)
def parse(text: str) -> tuple[Command, ...]:
    """The commands in a call, wherever in loops or lists they stand. Nested ones come last."""
    root = Parser(_BASH).parse(text.encode(errors="replace")).root_node
    scripts: list[list[Command]] = [[]]  # the call's own commands, then those of each `$(...)`
    stack = [(root, scripts[0])]
    while stack:
        node, script = stack.pop()
        if node.type in ("command_substitution", "process_substitution"):
            script = list[Command]()
            scripts.append(script)
        elif node.type in ("command", "declaration_command", "unset_command"):
            fed = bool(script) and script[-1].piped
            script.append(replace(_command(node), filter=fed, nested=script is not scripts[0]))
        # A pipe or a redirection belongs to the command before it.
        elif script and node.type in ("|", "|&"):
            script[-1] = replace(script[-1], piped=True)
        elif script and node.type == "file_redirect":
            path = _text(node.children[-1]).strip("'\"")
            if re.match(r"[\d&]?>(?!&)", _text(node)) and path != "/dev/null":
                script[-1] = replace(script[-1], writes=(*script[-1].writes, path))
        children = node.children if node.type == "pipeline" else node.named_children
        stack += [(child, script) for child in reversed(children)]
    return tuple(command for script in scripts for command in script if command.words)


def leaves_project(folder: str) -> bool:
    """Whether a folder, as `cd` was given it, may lie outside the session's own."""
    return folder.startswith(("/", "~", "..", "$"))


def _command(node: Node) -> Command:
    parts = node.named_children if node.type == "command" else node.children
    words = [_text(part) for part in parts if not part.type.endswith(("redirect", "comment"))]
    if words[:1] == ["export"]:
        return Command(("export",), env=tuple(words[1:]))
    env: list[str] = []
    wrapper: list[str] = []
    for word in words[:-1]:
        if _ASSIGNMENT.match(word):
            env.append(word)
        elif word in _WRAPPERS or (wrapper and _WRAPPER_ARGUMENT.fullmatch(word)):
            wrapper.append(word)
        else:
            break
    rest = tuple(filter(None, words[len(env) + len(wrapper) :]))
    return Command(rest, tuple(env), tuple(wrapper))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
