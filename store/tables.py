"""What `forget` and redaction do with each table. A new table or text column must be added here."""

from msgspec import Struct


class WithSession(Struct, frozen=True):
    """Rows are deleted with the session whose id is in a column."""

    column: str


class WithBullet(Struct, frozen=True):
    """Rows are deleted with the bullet whose id is in a column."""

    column: str


class WithWording(WithBullet, frozen=True):
    """Likewise, and also when the bullet stays but in other words."""


class WithText(Struct, frozen=True):
    """Rows are deleted if any column holds forgotten text."""


class ByStep(Struct, frozen=True):
    """A step of `Erasure`, in daemon/forget/erase.py, has logic of its own for these rows."""

    step: str


class Kept(Struct, frozen=True):
    """`forget` leaves the rows alone."""

    why: str


Rule = WithSession | WithBullet | WithWording | WithText | ByStep | Kept


class Table:
    """One table's declaration. Each of its text columns is listed in `text` or in `names`."""

    def __init__(self, *forget: Rule, text: str = "", names: str = "") -> None:
        self.forget = forget
        self.text = text.split()
        """Columns of free text, which are redacted again when the rules change."""
        self.names = names.split()
        """Columns of ids, paths, hashes and fixed words, which redaction would break."""


_NUMBERS = Kept("It holds only numbers and hashes.")
_OUR_WORDS = Kept("It holds our own messages, which never quote a log.")

TABLES = {
    # Logs
    "sources": Table(Kept("It is the user's setting."), names="path project"),
    "files": Table(
        Kept("Without its position, a log would be read again."),
        text="problem",
        names="path stamp format state source withheld",
    ),
    "sessions": Table(
        WithSession("id"),
        ByStep("erase_sessions"),
        text="truth task remote",
        names="id agent folder parent project origin place path user package",
    ),
    "session_copies": Table(WithSession("session"), names="session path"),
    "visits": Table(WithSession("session"), WithText(), names="session folder places"),
    "events": Table(
        WithSession("session"),
        ByStep("blank_events"),
        text="text",
        names="session kind tool call ending",
    ),
    "seen": Table(Kept("Its hashes keep forgotten events from being read again.")),
    "failures": Table(WithSession("session"), names="session"),
    # Projects
    "clones": Table(WithText(), ByStep("erase_sessions"), names="id place project folder"),
    "merged_names": Table(WithText(), ByStep("erase_sessions"), names="name project"),
    "moves": Table(
        WithSession("item"), WithText(), ByStep("erase_sessions"), names="kind item before after"
    ),
    # The playbook
    "evidence": Table(
        ByStep("erase_evidence"),
        text="section content quote triggers commands detail held",
        names="lesson session author kind supersedes sources parents",
    ),
    "uncurated": Table(_NUMBERS, names="lesson"),
    "votes": Table(
        WithSession("session"),
        WithBullet("bullet"),
        WithText(),
        ByStep("erase_unlogged_votes"),
        text="why",
        names="bullet session verdict author",
    ),
    "bullets": Table(
        ByStep("erase_bullets"),
        text="section content reason triggers commands",
        names="id project status author lesson merged_into superseded_by conflicts folded folder",
    ),
    "guards": Table(WithBullet("bullet"), WithText(), text="command", names="bullet"),
    "meanings": Table(WithWording("bullet"), names="bullet digest"),
    "compared": Table(WithWording("bullet"), names="bullet digest"),
    "pairs": Table(
        WithWording("first"), WithWording("second"), names="first second digest relation judge"
    ),
    "compacted": Table(_NUMBERS),
    "journal": Table(
        ByStep("erase_bullets"),
        ByStep("erase_context"),
        text="reason before after",
        names="actor action item project",
    ),
    # Context
    "blocks": Table(
        ByStep("erase_context"),
        text="value description",
        names="id kind project label agents author sources source_project",
    ),
    "noted": Table(WithSession("session"), names="session"),
    "recaps": Table(_NUMBERS, names="block"),
    "attachments": Table(ByStep("erase_context"), text="problem", names="project path"),
    "documents": Table(ByStep("erase_context"), text="problem", names="project path name stamp"),
    "passages": Table(ByStep("erase_context"), text="text"),
    "windows": Table(_NUMBERS),
    # The model
    "spend": Table(_NUMBERS, names="day"),
    "model_consent": Table(_NUMBERS),
    "model_pauses": Table(_OUR_WORDS, text="problem", names="model"),
    "model_retries": Table(_OUR_WORDS, text="problem"),
    "grades": Table(_NUMBERS),
    # Bookkeeping
    "notes": Table(_NUMBERS, names="name value"),
    "counters": Table(_NUMBERS, names="name"),
    "state": Table(_NUMBERS),
    "job_health": Table(_OUR_WORDS, text="problem", names="job"),
    "managed_files": Table(Kept("It is the user's setting."), names="path project"),
    "tombstones": Table(_NUMBERS, names="tombstone"),
}

FORMER_TABLES = {
    "artifacts": TABLES["blocks"],
    "evidence": Table(
        ByStep("erase_evidence"), text="section content quote triggers commands detail facts held"
    ),
}
"""Tables and columns that only old backups have. Those are redacted without being migrated."""
