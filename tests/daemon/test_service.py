"""`service install`, against stand-ins for systemctl and loginctl."""

import os
import shutil
import subprocess
from datetime import UTC, datetime

import pytest
from product import run

from sleeptime.adapters.adapter import installed
from sleeptime.daemon.process import service
from sleeptime.daemon.process.schedule import trigger
from sleeptime.playbook.errors import UserError


@pytest.fixture
def calls(tmp_path, monkeypatch):
    for name in ("systemctl", "loginctl"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/calls\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return tmp_path / "calls"


def test_install_starts_the_unit_and_turns_on_lingering_and_uninstall_removes_it(home, calls):
    run("service", "install")
    unit = home / ".config/systemd/user/sleeptime.service"
    assert "Type=notify" in unit.read_text()
    assert "systemctl --user restart sleeptime.service\nloginctl enable-linger" in calls.read_text()
    if shutil.which("systemd-analyze"):
        subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", unit], check=True)
    run("service", "uninstall")
    assert not unit.exists()
    assert "disable --now sleeptime.service" in calls.read_text()


def test_the_system_unit_may_write_managed_files_and_excludes_the_user_unit(
    home, calls, monkeypatch
):
    (folder := home / 'my "shop" 100%').mkdir()
    (home / "AGENTS.md").symlink_to(folder / "AGENTS.md")
    (folder / "AGENTS.md").touch()
    calls.with_name("sudo").write_text('#!/bin/sh\nexec "$@"\n')
    calls.with_name("sudo").chmod(0o755)
    monkeypatch.setattr(service, "_SYSTEM", home / "etc")
    service.install(True, [str(home / "AGENTS.md")])
    (written,) = home.glob("etc/*.d/paths.conf")
    assert rf'ReadWritePaths="-{home}/my \"shop\" 100%%"' in written.read_text()
    with pytest.raises(UserError, match="uninstall --system"):
        service.install(False, [])


def test_the_service_gets_every_variable_that_moves_an_agents_logs(home, calls, monkeypatch):
    read = set()
    with monkeypatch.context() as spying:
        spying.setattr(os.environ, "get", lambda name, *_: read.add(name))
        for adapter in installed().values():
            list(adapter.places())
    assert "COPILOT_HOME" in read
    for name in read:
        monkeypatch.setenv(name, str(home / name))
    run("service", "install")
    lines = (home / ".config/sleeptime/environment").read_text().splitlines()
    assert read <= {line.partition("=")[0] for line in lines}


@pytest.mark.parametrize("model", ["", "anthropic/claude-haiku-4-5"])
def test_only_the_named_models_key_goes_into_the_private_file(home, calls, monkeypatch, model):
    monkeypatch.setenv("SLEEPTIME_MODEL", model)
    monkeypatch.setenv("ANTHROPIC_API_KEY", 'the "key"')
    monkeypatch.setenv("OPENAI_API_KEY", "another")
    done = run("service", "install")
    private = home / ".config/sleeptime/environment"
    assert private.stat().st_mode & 0o777 == 0o600
    assert (r'ANTHROPIC_API_KEY="the \"key\""' in private.read_text()) == bool(model)
    assert "another" not in private.read_text()
    assert 'the "key"' not in done.stdout


def test_a_failing_systemctl_is_reported_with_what_to_do(calls):
    calls.with_name("systemctl").write_text("#!/bin/sh\necho no bus >&2; exit 1\n")
    done = run("service", "install", check=False)
    assert (done.returncode, "no bus" in done.stderr) == (1, True)
    assert "sleeptime run" in done.stderr


@pytest.mark.parametrize(("days", "first"), [("0", 6), ("7", 6), ("1-5", 0), ("sat", 5), ("*", 6)])
def test_weekdays_count_from_sunday_as_in_a_crontab(days, first):
    nightly = trigger("setting", f"0 3 * * {days}")
    saturday_noon = datetime(2027, 1, 2, 12, tzinfo=UTC).replace(tzinfo=nightly.timezone)
    assert nightly.get_next_fire_time(None, saturday_noon).weekday() == first


@pytest.mark.parametrize("text", ["", "often", "0m", "0 3 * * 8", "61 * * * *"])
def test_a_wrong_schedule_names_its_setting(text):
    with pytest.raises(UserError, match="reflect_schedule"):
        trigger("reflect_schedule", text)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_the_system_unit_can_find_an_agent_and_lets_it_write_its_own_folder_only(
    agent, home, calls, monkeypatch
):
    calls.with_name("sudo").write_text('#!/bin/sh\nexec "$@"\n')
    calls.with_name("sudo").chmod(0o755)
    (home / "this shell").symlink_to(home / "node")
    monkeypatch.setenv("PATH", f"{home}/this shell:.:{os.environ['PATH']}")
    monkeypatch.setenv("SLEEPTIME_MODEL", f"agent/{agent}")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "mine")
    monkeypatch.setattr(service, "_SYSTEM", home / "etc")
    service.install(True, [])
    (written,) = home.glob("etc/*.d/paths.conf")
    assert written.read_text().splitlines()[6:] == [f'ReadWritePaths="-{home}/.{agent}"']
    private = (home / ".config/sleeptime/environment").read_text()
    assert (f":{home}/node" in private, ":.:" in private) == (True, False)
    assert ("GOOGLE_CLOUD_PROJECT" in private) == (agent == "gemini")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "needed"),
    [
        ("litellm_proxy/x", "LITELLM_PROXY_API_KEY LITELLM_PROXY_API_BASE"),
        ("azure_ai/x", "AZURE_AI_API_KEY AZURE_AI_API_BASE"),
        ("hosted_vllm/x", "HOSTED_VLLM_API_KEY HOSTED_VLLM_API_BASE"),
        ("bedrock/x", "AWS_PROFILE AWS_SESSION_TOKEN AWS_REGION AWS_REGION_NAME"),
        ("vertex_ai/x", "GOOGLE_APPLICATION_CREDENTIALS VERTEXAI_LOCATION"),
        ("claude-haiku-4-5", "ANTHROPIC_API_KEY ANTHROPIC_BASE_URL"),
    ],
)
def test_all_of_a_providers_variables_go_into_the_private_file(model, needed, home, calls):
    variables = dict.fromkeys([*needed.split(), "GROQ_API_KEY"], "x") | {"SLEEPTIME_MODEL": model}
    run("service", "install", env=os.environ | variables)
    private = (home / ".config/sleeptime/environment").read_text()
    assert [name for name in variables if f"{name}=" not in private] == ["GROQ_API_KEY"]
