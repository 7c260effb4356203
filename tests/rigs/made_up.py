"""Made-up sessions, and what the built-in Reflector learns from them."""

import json

from sleeptime.jobs.curate.derive import derive
from sleeptime.jobs.reflect.builtin.observe import reflect
from sleeptime.playbook.trace import Ending, Event, Kind, Session, Trace


def sh(command, output="", code=0):
    """A shell call and its result."""
    return [(Kind.CALL, command, {"tool": "Bash", "shell": True}), _result(output, code)]


def tool(name, output="", code=0, /, **arguments):
    """Another tool's call and its result."""
    return [(Kind.CALL, json.dumps(arguments), {"tool": name}), _result(output, code)]


def said(text, kind=Kind.USER):
    return [(kind, text, {})]


def _result(output, code):
    return Kind.RESULT, output, {"ending": Ending.FAILED if code else Ending.OK}


def trace(*turns, id="one", done=0, at=0, **session):
    parts = [part for turn in turns for part in turn]
    events = tuple(
        Event(id, "", kind, text, seq=seq, at=at and at + seq, **fields)
        for seq, (kind, text, fields) in enumerate(parts, 1)
    )
    defaults = {"project": "shop", "origin": id, "owner": True, "folder": "/home/ann/shop"}
    return Trace(Session(id, **defaults | session), events, done)


def learn(*traces, bullets=None):
    """The bullets that the sessions give."""
    rows = [row for each in traces for row in reflect(each, bullets)]
    return derive(rows, {each.session.id: each.session for each in traces})


def twice(*turns, **session):
    """The bullets of two independent sessions that went the same way."""
    return learn(trace(*turns, id="one", **session), trace(*turns, id="two", **session))


def texts(bullets, status="active"):
    return [bullet.content for bullet in bullets if bullet.status == status]
