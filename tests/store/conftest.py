"""The state folder that release 0.1.0 wrote, and a way to try out a migration."""

import tarfile
from pathlib import Path

import pytest

from sleeptime.store import versions


@pytest.fixture
def format_1(tmp_path, monkeypatch):
    """The unpacked fixture, whose `state/` is the state folder. See its make.py."""
    with tarfile.open(Path(__file__).parents[1] / "fixtures/format-1/state.tar.xz") as archive:
        archive.extractall(folder := tmp_path / "format-1", filter="data")
    monkeypatch.setenv("SLEEPTIME_HOME", str(folder / "state"))
    return folder


@pytest.fixture
def add_migration(monkeypatch, tmp_path):
    """Puts files into a copy of the migrations' folder, which this process then uses."""
    (folder := tmp_path / "migrations").mkdir()
    for step in (step for migration in versions.migrations() for step in migration):
        (folder / step.name).symlink_to(step)
    monkeypatch.setattr(versions, "files", lambda _: tmp_path)
    return lambda name, text: (folder / name).write_text(text)
