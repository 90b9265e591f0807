import json
import subprocess
from pathlib import Path

import pytest

from donegate.cli.main import main
from donegate.integrations.hooks import install
from donegate.integrations.hooks.project import Options

CLAUDE, CODEX = Path(".claude/settings.json"), Path(".codex/hooks.json")
THEIRS = {
    "permissions": {"allow": ["Bash(ls:*)"]},
    "env": {"GREETING": "привет"},
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "notify-send done"}]}],
        "PostToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt"}]}],
    },
}


@pytest.fixture
def cli(agent, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["hook", *arguments])
        return ended.value.code, "".join(capsys.readouterr())

    return run


def put(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("path", [CLAUDE, CODEX])
def test_install_keeps_other_settings_and_uninstall_restores_them(cli, path):
    put(path, before := json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n")
    path.chmod(0o600)
    assert cli("install")[0] == 0
    once = path.read_text()
    hooks = json.loads(once)["hooks"]
    assert hooks.keys() == {"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"}
    assert hooks["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    assert hooks["Stop"][1]["hooks"][0]["timeout"] > Options.timeout
    assert "already" in cli("install")[1]
    assert path.read_text() == once
    cli("install", "--param", "name=it's $(me)", "--timeout", "900")
    assert len(json.loads(path.read_text())["hooks"]["Stop"]) == 2
    assert "name=it's $(me)" in install.installed(path)
    cli("uninstall")
    assert (path.read_text(), path.stat().st_mode & 0o777) == (before, 0o600)
    assert [p for p in (CLAUDE, CODEX) if p.exists()] == [path]


@pytest.mark.parametrize(
    "text", ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', '{"a": 1, "a": 2}']
)
def test_a_file_that_cannot_be_parsed_is_left_as_it_is(cli, text):
    put(CLAUDE, "{}")
    put(CODEX, text)
    code, said = cli("install")
    assert (code, str(CODEX) in said) == (2, True)
    assert (CLAUDE.read_text(), CODEX.read_text()) == ("{}", text)


def test_the_hooks_are_in_one_of_claude_codes_files(cli):
    assert cli("install", "missing.yaml")[0] == 2
    cli("install")
    cli("install", "--local")
    assert json.loads(CLAUDE.read_text()) == {}
    assert install.installed(Path(install.LOCAL_SETTINGS))


def test_a_deleted_environment_still_blocks_once(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.executable", str(tmp_path / "gone/python"))

    def stop(active):
        payload = json.dumps({"stop_hook_active": active}).encode()
        command = install.command("stop", Options())
        return json.loads(subprocess.check_output(command, shell=True, input=payload))

    assert stop(False)["decision"] == "block"
    assert stop(True).keys() == {"systemMessage"}


def test_status_reset_and_trust(cli, agent, tmp_path):
    assert cli("status")[0] == 2
    cli("install")
    assert cli("status")[0] == 5
    first = agent.prompt()["systemMessage"]
    with (tmp_path / "donegate.toml").open("a") as config:
        config.write("timeout = 30\n")
    agent.write("out/note.txt", "Hello")
    assert "hook trust" in agent.stop()["reason"]
    assert cli("status")[0] == 3
    cli("trust")
    agent.stop()
    assert cli("status")[0] == 0
    cli("reset")
    assert agent.prompt()["systemMessage"].split()[2] != first.split()[2]
