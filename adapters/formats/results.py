"""Telling how a call ended, in logs that leave it to each tool to say."""

import re

from ...playbook.trace import Ending
from ..adapter import Record
from ..entry import Entry, inside
from ..fields import decoded, encoded, first, integer, mapping, mappings, string, text_of

CODE_FIELDS = ("exit_code", "exitCode", "returncode", "return_code")
RETURN_CODE = re.compile(r"<returncode>(-?\d{1,9})</returncode>\s*")
WRAPPERS = re.compile(r"</?(output|output_head|output_tail|elided_chars|warning)>\n?")
LEADING_CODE = re.compile(r"\[?(?:exit|return)[ _]?(?:code|status)[:= ] ?(-?\d{1,9})\]?:?\s*", re.I)
TRAILING_CODE = re.compile(
    r"^[\[(]?(?:(?:the )?(?:command|process) \w+ with (?:exit )?|exit[ _]|return[ _]?)"
    r"(?:code|status)[:= ] ?(-?\d{1,9})\.?[\])]?\s*\Z",
    re.I | re.M,
)
ERROR = re.compile(
    r"\s{0,9}(\[?(?i:(tool[ _])?error|exception|fatal|failed)(\]|:|\s*\Z| - )"
    r"|(?i:error (executing|calling|running|invoking|in|while|when)\b|failed to |an error occurred)"
    r"|Traceback \(most recent call last\)|[\w.]{1,80}(Error|Exception)[:(]|<(tool_use_)?error>)"
)
ERROR_FIELDS = {"error", "message", "status", "success", "ok", "tool", "type"}
BLOCKS = ("text", "input_text", "output_text", "image", "image_url", "input_image")


def verdict(record: Record) -> Ending | None:
    """What an object's own flags say, if anything."""
    status = string(record.get("status")).lower()
    flag = first(record, "is_error", "isError", "error")
    if status in ("declined", "denied", "rejected"):
        return Ending.DECLINED
    if status in ("cancelled", "canceled", "aborted"):
        return Ending.CANCELLED
    if flag or status in ("error", "failed", "failure") or first(record, "success", "ok") is False:
        return Ending.FAILED
    return Ending.OK if flag is False else None


def add_result(entry: Entry, call: str, output: object, flags: Record) -> None:
    """Add a result, judged by the flags that came with it, or else by the output itself."""
    blocks = any(block.get("type") in BLOCKS for block in mappings(output))
    text = text_of(output) if blocks else encoded(output)
    ending, code = verdict(flags), integer(first(flags, *CODE_FIELDS))

    if body := mapping(decoded(text)):
        # A cancelled booking or a failed payment is data, so no other status is believed here.
        own = body if body.get("status") == "error" else body | {"status": None}
        if ending is None and verdict(own) is Ending.FAILED:
            ending = Ending.FAILED
        own_code = integer(first(body, *CODE_FIELDS))
        code = code if own_code is None else own_code
        # A chat message's key rests on this text, so how it is chosen must not change.
        from_shell = own_code is not None and type(first(body, *CODE_FIELDS)) is int
        text = _unwrapped(body, from_shell) or ("" if from_shell else text)
    elif text.startswith(("<returncode>", "<exception>")) and (found := RETURN_CODE.search(text)):
        rest = WRAPPERS.sub("", text[found.end() :].replace("</warning>", "\n", 1))
        code, text = int(found[1]), f"{inside(text[: found.start()], 'exception')}\n{rest}"
    elif found := LEADING_CODE.match(text):
        code, text = int(found[1]), text[found.end() :]
    elif found := TRAILING_CODE.search(text, max(0, len(text) - 100)):
        code, text = int(found[1]), text[: found.start()]

    if ending is None and code is None and ERROR.match(text):
        ending = Ending.FAILED
    entry.result(call, text or _error(flags), ending or Ending.OK, code)


def _error(record: Record) -> str:
    error = record.get("error")
    if isinstance(error, bool):
        return ""
    return string(mapping(error).get("message")) or encoded(error or None)


def _unwrapped(body: Record, from_shell: bool) -> str:
    """The text of a result that came as an object, when that loses nothing of note."""
    if from_shell or "stdout" in body:
        names = ("warning", "stdout", "output", "output_head", "output_tail", "stderr")
        return "\n".join(filter(None, [*(encoded(body.get(name)) for name in names), _error(body)]))
    if "isError" in body:
        return text_of(body.get("content"))
    if body.keys() <= ERROR_FIELDS and body.get("error"):
        return ": ".join(filter(None, [_error(body), string(body.get("message"))]))
    return string(first(body, "output", "result")) if len(body) == 1 else ""
