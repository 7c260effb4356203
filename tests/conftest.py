"""Every test gets a home of its own, so that none can touch the real agents' logs or settings."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["model_server", "product", "hosts"]

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
FOREIGN = (
    *("SLEEPTIME_", "XDG_", "ANTHROPIC_", "OPENAI_"),
    *("CLAUDE", "CODEX_", "COPILOT_", "GEMINI_", "OPENCODE_", "OPENCLAW_", "PI_"),
)

# Downloaded models are the one thing that tests share with the real home.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(FOREIGN) or name in ("NOTIFY_SOCKET", "WATCHDOG_USEC"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("SLEEPTIME_MEANING", "false")  # or each daemon makes a lexicon
    return folder


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the corpus of real logs is not beside this checkout")
    return CORPUS
