"""Imports run one way, and the heavy libraries stay out of the resident process."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("adapters", "cli", "client", "daemon", "jobs", "playbook", "store")


def test_imports_run_one_way_with_no_circle_at_any_depth(tmp_path):
    # import-linter needs one real package, so it reads a copy. The contracts are in pyproject.toml.
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / "sleeptime" / folder)
    (tmp_path / "sleeptime" / "__init__.py").touch()
    lint = "from importlinter.cli import lint_imports_command as lint; lint()"
    command = [sys.executable, "-c", lint, ROOT / "pyproject.toml", "--no-cache"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 kept, 0 broken" in done.stdout, done.stdout + done.stderr


def loaded_by(code):
    probe = f"import sys; before = set(sys.modules); {code}; print(*set(sys.modules) - before)"
    return set(subprocess.check_output([sys.executable, "-c", probe], text=True).split())


def test_the_daemon_loads_no_model_library():
    loaded = loaded_by("import sleeptime.daemon.process.run as run; run.operations()")
    assert "duckdb" in loaded
    assert not loaded & {"torch", "litellm", "sentence_transformers", "mcp", "uvicorn"}


def test_the_hook_loads_only_the_client_and_the_standard_library():
    loaded = loaded_by("from sleeptime.cli.hook import answer, guard, shell")
    assert "sleeptime.client.wire" in loaded
    for name in loaded - {"sleeptime", "sleeptime.cli"}:
        ours = name.startswith(("sleeptime.cli.hook", "sleeptime.client"))
        assert ours or name.split(".")[0] in sys.stdlib_module_names, name


def test_a_wheel_gets_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    for folder in FOLDERS:
        for path in (ROOT / folder).rglob("*.py"):
            assert ".".join(["sleeptime", *path.relative_to(ROOT).parts[:-1]]) in listed
