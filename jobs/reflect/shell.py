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
    """The commands in a call, in the order written, wherever in loops or lists they stand."""
    commands: list[Command] = []
    root = Parser(_BASH).parse(text.encode(errors="replace")).root_node
    stack = [(root, Command(()))]
    while stack:
        node, context = stack.pop()
        children = node.named_children
        if node.type in ("command", "declaration_command", "unset_command"):
            commands.append(_command(node, children, context))
        for child in reversed(children):
            if child.child_count:
                stack.append((child, _inside(node, child, children, context)))
    return tuple(command for command in commands if command.words)


def leaves_project(folder: str) -> bool:
    """Whether a folder, as `cd` was given it, may lie outside the session's own."""
    return folder.startswith(("/", "~", "..", "$"))


def _inside(parent: Node, child: Node, siblings: list[Node], context: Command) -> Command:
    """What the place of a node says about the commands in it."""
    last = child == siblings[-1]
    match parent.type:
        case "command_substitution" | "process_substitution":
            return Command((), nested=True)
        case "pipeline":
            piped, reads = context.piped or not last, context.filter or child != siblings[0]
            return replace(context, piped=piped, filter=reads, writes=context.writes * last)
        case "list" if not last:
            # The grammar puts a redirection, and the pipe after one, around the whole list.
            return Command((), nested=context.nested)
        case "redirected_statement" if child == siblings[0]:
            return replace(context, writes=context.writes + _targets(siblings))
        case _:
            return context


def _targets(nodes: list[Node]) -> tuple[str, ...]:
    """The files that some redirections write to."""
    inner = [each for node in nodes if node.type == "heredoc_redirect" for each in node.children]
    return tuple(
        path
        for node in (*nodes, *inner)
        if node.type == "file_redirect" and re.match(r"[\d&]?>(?!&)", _text(node))
        if (path := _text(node.children[-1]).strip("'\"")) != "/dev/null"
    )


def _command(node: Node, children: list[Node], context: Command) -> Command:
    parts = children if node.type == "command" else node.children
    words = [_text(part) for part in parts if not part.type.endswith(("redirect", "comment"))]
    if words[:1] == ["export"]:
        return replace(context, words=("export",), env=tuple(words[1:]))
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
    return replace(context, words=rest, env=tuple(env), wrapper=tuple(wrapper))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
