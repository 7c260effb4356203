"""What redaction takes out of real logs, and how many of a scanner's secrets it finds.

python bench/redaction.py logs FOLDER    counts, and a random sample to read
python bench/redaction.py rules FILE     a rule file in gitleaks' format
"""

import random
import re
import sys
import tomllib
import warnings
from collections import Counter
from unittest.mock import patch

import rstr

from sleeptime.adapters.tailer.discover import logs
from sleeptime.adapters.tailer.reader import read_all
from sleeptime.playbook.redact import MARK, redact, spans

SAMPLES = 10
READABLE = {
    "git hashes": r"\b[\da-f]{40}\b",
    "UUIDs": r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b",
    "integrity hashes": r"\bsha(?:256|512)-[\w+/=]{12,}",
    "paths": r"(?<![\w:/])(?:/[\w.@-]+){3,}",
    "identifiers": r"\b[a-z]+(?:[A-Z][a-z]+|_[a-z]+){2,}\b",
}


def in_logs(folder):
    with patch("sleeptime.adapters.tailer.scrub.redact", str):
        readings = [each for path, _ in logs(folder) for each in read_all(path)]
    texts = [event.text for each in readings for event in each.events]
    found, total, lost = {}, Counter(), Counter()
    for text in texts:
        clean = redact(text)
        total["redactions"] += clean.count(MARK) - text.count(MARK)
        for name, shape in READABLE.items():
            before = re.findall(shape, text)
            total[name] += len(before)
            lost[name] += sum(each not in clean for each in before) if clean != text else 0
        for start, end in spans(text):
            found[text[start:end]] = f"{text[max(0, start - 50) : start]}«{text[start:end][:60]}»"
    size = sum(map(len, texts)) / 1e6
    print(f"{size:.0f} MB: {total['redactions']} redactions of {len(found)} distinct values")
    for name in READABLE:
        print(f"{name}: {lost[name]} of {total[name]} lost")
    fields = {
        field
        for each in readings
        for session in each.sessions
        for field in (session.id, session.folder, session.remote)
    }
    fields |= {event.call for each in readings for event in each.events}
    changed = sum(redact(field) != field for field in fields)
    print(f"session ids, call ids, folders and remotes: {changed} of {len(fields)} changed")
    for line in random.Random(0).sample(sorted(found.values()), min(100, len(found))):
        print(repr(line))


def secrets_of(rule, generator):
    """Random secrets that the rule matches, and whether it needs more than the secret to match."""
    pattern = rule.get("regex", "").replace("(?i)", "").replace(r"\z", r"\Z")
    for _ in range(SAMPLES):
        try:
            text = generator.xeger(pattern)
            match = re.search(pattern, text)
        except (re.error, KeyError, ValueError):  # syntax that only Go reads
            return
        secret = match and next(filter(None, match.groups()), match[0])
        if secret and len(secret) >= 8 and secret.isprintable():
            yield secret, not re.search(pattern, f" {secret} ")


def against_rules(path):
    warnings.simplefilter("ignore")
    with open(path, "rb") as file:
        rules = tomllib.load(file)["rules"]
    generator, tried, caught, missed = rstr.Xeger(random.Random(0)), Counter(), Counter(), Counter()
    for rule in rules:
        for secret, needs_name in secrets_of(rule, generator):
            places = {"assigned to the rule's name": f'{rule["id"].replace("-", "_")} = "{secret}"'}
            if not needs_name:
                places["with no name"] = f"I found {secret} there"
            for place, text in places.items():
                clean = redact(text)
                gone = MARK in clean and len(clean.replace(MARK, "")) <= len(text) - len(secret) / 2
                tried[place] += 1
                caught[place] += gone
                missed[place, rule["id"]] += not gone
    for place, count in tried.items():
        print(f"{place}: {caught[place]} of {count} ({caught[place] / count:.1%})")
        print("  mostly missed:", *(id for (at, id), n in missed.items() if at == place and n > 5))


if __name__ == "__main__":
    {"logs": in_logs, "rules": against_rules}[sys.argv[1]](sys.argv[2])
