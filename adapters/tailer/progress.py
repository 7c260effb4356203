"""What the tailer remembers of a file, and what it tells the user about it."""

import re
from typing import Any

from msgspec import Struct, field

from ..adapter import Record
from ..fields import listed, mapping, string
from .records import MAX_LINE, Cursor, Tally

_SIDE_FILE = re.compile(
    r"(\.meta\.json|/(history|journal|session_index)\.jsonl"
    r"|/(sessions|sessions-index|logs|projects|settings)\.json)$"
)
"""Files that agents keep beside their logs. They are read, but may hold nothing."""

_BOOKKEEPING = re.compile(
    r"summary|file-history-.*|queue-operation|(permission-)?mode|.*-title|last-prompt|.*[-_]state"
    r"|atis-latch|api-request.*|attachment|progress|system|session(_meta)?|turn_context|.*_change"
)
"""Types of record that a session writes before anyone has said a word."""

UNKNOWN_ROLES = "unknown roles"
"""Where in its state an adapter keeps (count, first role) of the messages that it left out."""

_CALL = re.compile(
    r"tool|(tool|function|command)[._ -]?(call|use|request|invo|execution|result|name)\w*", re.I
)
"""What formats name the field, or the type of record, that holds a tool call."""
_NESTED: tuple[type, ...] = (dict, list)
_PENDING = 4
"""More signs of a call than an agent writes before its first call has ended."""
_FEW = 8
"""More records than any agent writes before a session's first event."""
_MANY = 200
"""More than it writes between two events."""
_HEADER = 512
"""A one-record file of more bytes than this should have held a run."""


class Progress(Struct, omit_defaults=True):
    """`Position.state`. It holds counts, ids and checksums, never text from the log."""

    release: str = ""
    """Which code read the file."""
    inode: int = 0
    size: int = 0
    changed: int = 0
    fingerprint: int = 0
    cursor: Cursor = field(default_factory=Cursor)
    format: str = ""
    notes: dict[str, Any] = {}
    """The adapter's own state."""
    yielded: bool = False
    """There has been an event."""
    at: float | None = None
    """The last time that the log itself gave."""
    barren: int = 0
    """Records since the last event, bookkeeping aside."""
    raised: Tally = field(default_factory=Tally)
    called: bool = False
    """There has been a call."""
    unread_calls: int = 0
    """Until then: how many objects looked like one."""

    def passed(self, record: Record) -> None:
        """Note a record that gave no event."""
        self.barren += not _is_bookkeeping(record)

    def count_calls(self, record: Record) -> None:
        """Note what looks like a call, in a file that has given none."""
        if not self.called and self.unread_calls < _PENDING and not _is_bookkeeping(record):
            self.unread_calls += _calls_in(record)

    def problem(self, path: str) -> str:
        """Everything that was passed over so far, and why."""
        if not self.yielded and _SIDE_FILE.search(path):
            return ""
        limit = f"{MAX_LINE >> 20} MiB"
        reasons = (
            self._silence() or self._no_calls(),
            _count(self.cursor.bad, "line is not JSON", "lines are not JSON"),
            _count(self.cursor.long, f"line is over {limit}", f"lines are over {limit}"),
            _count(
                self.raised,
                f"record broke the {self.format} adapter",
                f"records broke the {self.format} adapter",
            ),
            self._unknown_roles(),
            self.cursor.obstacle,
        )
        return "; ".join(filter(None, reasons))

    def _unknown_roles(self) -> str:
        count, role = self.notes.get(UNKNOWN_ROLES, (0, ""))
        if not count:
            return ""
        some = f"{count:,} messages have" if count > 1 else "1 message has"
        named = f'first: "{role}"' if count > 1 else f'"{role}"'
        return f"{some} an unknown role ({named}); use system, user, assistant or tool"

    def _no_calls(self) -> str:
        if self.called or self.unread_calls < _PENDING:
            return ""
        return (
            f"it seems to hold tool calls, but the {self.format} adapter found none: "
            "its format may be another agent's, or a new one"
        )

    def _silence(self) -> str:
        records = f"{self.barren:,} record{'' if self.barren == 1 else 's'}"
        if not self.format:
            return f"no adapter knows its format ({records})" if self.barren else ""
        if self.yielded:
            suspect, records = self.barren >= _MANY, f"last {records}"
        else:
            whole = self.cursor.document or self.cursor.line <= 2
            suspect = self.barren >= (1 if whole and self.cursor.offset > _HEADER else _FEW)
        if not suspect:
            return ""
        return (
            f"the {self.format} adapter found no messages or calls in its {records}: "
            "the agent's format may have changed"
        )


def _is_bookkeeping(record: Record) -> bool:
    kind = record.get("type")
    return isinstance(kind, str) and _BOOKKEEPING.fullmatch(kind) is not None


def _calls_in(value: object, depth: int = 8) -> int:
    """How many objects in a value name a tool call, in any format."""
    record = mapping(value)
    for name, each in record.items():
        telling = string(each) if name in ("type", "kind", "event", "role") else name
        if _CALL.fullmatch(telling) and each and not isinstance(each, int | float):
            return 1
    inner = (record.values() or listed(value)) if depth else ()
    return sum(_calls_in(each, depth - 1) for each in inner if isinstance(each, _NESTED))


def _count(tally: Tally, one: str, many: str) -> str:
    if tally.count > 1:
        return f"{tally.count:,} {many} (first: line {tally.first})"
    return f"1 {one} (line {tally.first})" if tally.count else ""
