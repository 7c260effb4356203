"""The index of attached files, which is all that agents can reach of them."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ..playbook.context import WINDOW_LINES, File
from .database import Store
from .sessions import identity

PASSAGE = 1000
"""The characters after which a passage ends, at the next line break."""

_ANY = "IN (FROM unnest(?::BIGINT[]))"
# One project's texts. An artifact counts as a single passage.
_TEXTS = """(
    SELECT name, line, text, vector FROM passages JOIN documents ON document = id
    WHERE project = $1
    UNION ALL SELECT label, 1, rtrim(value, chr(10)), NULL FROM blocks
    WHERE kind = 'artifact' AND project = $1
)"""


class Attachment(Struct, frozen=True):
    """A file or a folder that the user gave to a project."""

    project: str
    path: str
    problem: str = ""


class Document(Struct, frozen=True):
    """One file of an attachment."""

    id: int
    project: str
    path: str
    name: str
    stamp: str
    """Changes whenever the file does."""
    lines: int = 0
    problem: str = ""
    """Why it was passed over, if it was."""


def attachments(store: Store) -> list[Attachment]:
    """Every project's attachments."""
    return store.load(Attachment, "FROM attachments ORDER BY project, path")


def set_attachments(store: Store, every: Iterable[Attachment]) -> None:
    """Replace the list of attachments. What lies in none of them leaves the index."""
    with store.transaction():
        store.rows("DELETE FROM attachments")
        store.append("attachments", every)
        loose = """SELECT id FROM documents d ANTI JOIN attachments a
            ON d.project = a.project AND starts_with(d.path || '/', a.path || '/')"""
        drop(store, store.column(loose))


def documents(store: Store) -> list[Document]:
    """Every project's files."""
    return store.load(Document, "FROM documents ORDER BY project, name")


def troubled(store: Store) -> list[tuple[str, str]]:
    """The attachments that cannot be read, and why. A folder's images and the like are no news."""
    return store.rows(
        """SELECT path, problem FROM (
            FROM attachments UNION BY NAME
            FROM documents SEMI JOIN attachments USING (project, path)
        ) WHERE problem != '' ORDER BY path"""
    )


def drop(store: Store, ids: list[int]) -> None:
    """Take files out of the index."""
    if ids:
        store.rows(f"DELETE FROM documents WHERE id {_ANY}", ids)
        store.rows(f"DELETE FROM passages WHERE document {_ANY}", ids)


def put(store: Store, read: Sequence[tuple[Document, str]]) -> None:
    """Index files with their texts. A passage that has not changed keeps its vector."""
    ids = [document.id for document, _ in read]
    query = f"SELECT text, vector FROM passages WHERE document {_ANY} AND vector NOT NULL"
    with store.transaction():
        vectors = dict(store.rows(query, ids))
        drop(store, ids)
        store.append("documents", [document for document, _ in read])
        rows = [(d.id, n, part, vectors.get(part)) for d, text in read for n, part in _split(text)]
        store.append("passages", rows, "document line text vector")


def _split(text: str) -> Iterable[tuple[int, str]]:
    start, line = 0, 1
    while text and start <= len(text):
        end = found if (found := text.find("\n", start + PASSAGE)) >= 0 else len(text)
        yield line, text[start:end]
        line, start = line + text.count("\n", start, end) + 1, end + 1


def passages(store: Store) -> list[tuple[int, str]]:
    """Every passage with its file's id, in order."""
    return store.rows("SELECT document, text FROM passages ORDER BY document, line")


def files(store: Store, project: str, name: str | None = None) -> list[File]:
    """A project's artifacts and readable files, or the one with a name."""
    query = """FROM (
        SELECT label AS name, len(string_split(rtrim(value, chr(10)), chr(10))) AS lines,
            true AS artifact FROM blocks WHERE kind = 'artifact' AND project = $1
        UNION ALL SELECT name, lines, false FROM documents WHERE project = $1 AND problem = ''
    ) WHERE $2::VARCHAR IS NULL OR name = $2 ORDER BY artifact DESC, name"""
    return store.load(File, query, project, name)


def lines(store: Store, project: str, name: str, start: int) -> list[str]:
    """A window's worth of a file's lines."""
    found = store.rows(
        f"""SELECT line, text FROM {_TEXTS} WHERE name = $2 AND line < $3 + {WINDOW_LINES}
            AND line >= (SELECT max(line) FROM {_TEXTS} WHERE name = $2 AND line <= $3)
        ORDER BY line""",
        project,
        name,
        start,
    )
    shown: list[str] = [line for _, text in found for line in text.split("\n")]
    return shown[start - found[0][0] :][:WINDOW_LINES] if found else []


def matching(
    store: Store, project: str, prefix: str, pattern: str, most: int
) -> list[tuple[str, int, str]]:
    """The first passages in which a pattern matches, each after its file's name and first line."""
    query = f"""SELECT name, line, text FROM {_TEXTS}
        WHERE starts_with(name, $2) AND regexp_matches(text, $3) ORDER BY name, line LIMIT {most}"""
    return store.search(query, project, prefix, pattern)


def term_matches(
    store: Store, project: str, terms: Sequence[str]
) -> list[tuple[str, int, list[bool], bytes | None]]:
    """Each passage's file and first line, which of some terms it holds, and its vector."""
    held = ", ".join(f"contains(folded, ${number + 2})" for number in range(len(terms)))
    query = f"""SELECT name, line, [{held}], vector
        FROM (SELECT *, lower(text) AS folded FROM {_TEXTS}) ORDER BY name, line"""
    return store.search(query, project, *terms)


def passage(store: Store, project: str, name: str, line: int) -> str:
    """The passage that starts at a line."""
    query = f"SELECT text FROM {_TEXTS} WHERE name = $2 AND line = $3"
    return "".join(store.column(query, project, name, line))


def unembedded(store: Store, most: int) -> list[str]:
    """Some passages that have no vector yet."""
    return store.column("SELECT text FROM passages WHERE vector IS NULL LIMIT ?", most)


def keep_vectors(store: Store, texts: list[str], vectors: list[bytes]) -> None:
    """Give passages their vectors."""
    store.rows(
        """UPDATE passages SET vector = made FROM (SELECT unnest(?) AS said, unnest(?) AS made)
        WHERE vector IS NULL AND text = said""",
        texts,
        vectors,
    )


def windows(store: Store, project: str, agent: str) -> dict[int, int]:
    """The first line of each file that an agent has open, by its name's hash, last used first."""
    query = "SELECT file, line FROM windows WHERE holder = ? ORDER BY rank"
    return dict(store.rows(query, identity(f"{project}\n{agent}")))


def set_windows(store: Store, project: str, agent: str, opened: dict[int, int]) -> None:
    """Replace what `windows` gives."""
    holder = identity(f"{project}\n{agent}")
    with store.transaction():
        store.rows("DELETE FROM windows WHERE holder = ?", holder)
        rows = [(holder, *each, rank) for rank, each in enumerate(opened.items())]
        store.append("windows", rows, "holder file line rank")
