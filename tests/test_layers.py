"""Imports run one way, and the heavy libraries stay out of the resident process."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "client": set(),
    "playbook": set(),
    "adapters": {"playbook"},
    "jobs": {"playbook"},
    "store": {"playbook"},
    "daemon": {"adapters", "jobs", "store", "playbook", "client"},
    "cli": {"daemon", "adapters", "jobs", "store", "playbook", "client"},
}


def folders_imported_by(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level or not node.module.startswith("sleeptime"), f"{path} is not relative"
            if node.level > len(package):
                yield (node.module or node.names[0].name).split(".")[0]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    used = {name for path in (ROOT / folder).rglob("*.py") for name in folders_imported_by(path)}
    assert used <= MAY_IMPORT[folder] | {folder}


def loaded_by(code):
    probe = f"import sys; before = set(sys.modules); {code}; print(*set(sys.modules) - before)"
    return set(subprocess.check_output([sys.executable, "-c", probe], text=True).split())


def test_the_daemon_loads_no_model_library():
    loaded = loaded_by("import sleeptime.daemon.process.run as run; run.operations()")
    assert "duckdb" in loaded
    assert not loaded & {"torch", "litellm", "sentence_transformers", "mcp", "uvicorn"}


def test_the_hook_loads_only_the_client_and_the_standard_library():
    for name in loaded_by("import sleeptime.cli.hook"):
        ours = name == "sleeptime" or name.startswith(("sleeptime.cli", "sleeptime.client"))
        assert ours or name.split(".")[0] in sys.stdlib_module_names, name


def test_a_wheel_gets_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    for folder in MAY_IMPORT:
        for path in (ROOT / folder).rglob("*.py"):
            assert ".".join(["sleeptime", *path.relative_to(ROOT).parts[:-1]]) in listed
