"""Finding mail addresses, card numbers, IBANs and national ids."""

import re
from collections.abc import Iterator
from importlib import import_module

from .finder import Finder, Span, is_id

_NUMBERS = {
    # A module of python-stdnum, which checks the digits, and the shapes to try it on.
    "luhn": r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d\d(?:\d{12}|(?:[ -]\d{4}){3}(?:[ -]\d{3})?)"
    r"|3[04678]\d\d[ -]?\d{6}[ -]?\d{4,5}",
    "iban": r"[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?:[ -][A-Z\d]{4}){2,7}(?:[ -][A-Z\d]{1,3})?)",
    "br.cpf": r"\d{3}\.\d{3}\.\d{3}-\d\d",
    "ca.sin": r"\d{3}-\d{3}-\d{3}",
    "ch.ssn": r"756\.\d{4}\.\d{4}\.\d\d",
    "cn.ric": r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]",
    "es.nif": r"[\dXYZ]\d{7}-?[A-Z]",
    "fi.hetu": r"\d{6}[-A]\d{3}[\dA-Y]",
    "fr.nir": r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d",
    "in_.aadhaar": r"[2-9]\d{3} \d{4} \d{4}",
    "it.codicefiscale": r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]",
    "kr.rrn": r"\d{6}-[1-4]\d{6}",
    "mx.curp": r"[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d",
    "us.ssn": r"\d{3}-\d\d-\d{4}",
    "": r"[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]",  # the UK's has no check digit
}
_JOINED = re.compile(r"(?<=\w[-./])|(?<=[/#])")
_NOT_MAIL = re.compile(
    r"(git|no-?reply)@.*|.*@v?\d+(x|\.[\dx]).*|.*\.(png|jpe?g|svg|js|ts|json|patch|service|git)"
)
_HOST_BEFORE = re.compile(
    r"""(//|(^|[\s"'=])~?/[^\s"']*|\b(ssh|ssh-copy-id|sftp|mosh)( -\S+( \S+)?)* )\Z"""
)
_PATH_AFTER = re.compile(r"[/(]|:[\w.~-]{0,99}(/|\.git)|:[\w~-]{1,99}\Z")


def _numbers(text: str, start: int, end: int) -> Iterator[Span]:
    """A number whose check digits are right, unless it is called an id or is part of a name."""
    if _JOINED.match(text, start) or re.match(r"[-.]\w", text[end : end + 2]):
        return
    number = text[start:end]
    if number.isdigit() and is_id(text, start):
        return
    # The last group may be the next word: a security code, a currency.
    for each in (number, number.rpartition(" ")[0]):
        digits = re.sub("[ -]", "", each)
        for module, shape in _NUMBERS.items():
            if re.fullmatch(shape, each) and (
                not module
                or import_module(f"stdnum.{module}").is_valid(digits if module == "luhn" else each)
            ):
                yield start, start + len(each)
                return


def _mail(text: str, start: int, end: int) -> Iterator[Span]:
    """An address, as against a login at a host, a git remote, a folder or a package's version."""
    if not (
        _NOT_MAIL.fullmatch(text[start:end][-200:])
        or _HOST_BEFORE.search(text[max(0, start - 100) : start])
        or _PATH_AFTER.match(text, end)
    ):
        yield start, end


FINDERS = (
    Finder(rf"\b(?:{'|'.join(_NUMBERS.values())})\b", _numbers),
    Finder(r"[\wÀ-ž][\wÀ-ž.+-]*(?:@|%40)(?:[A-Za-z\d-]+\.)+(?:[a-z]{2,}|[A-Z]{2,})\b", _mail),
)
