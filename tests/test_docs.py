"""The manual's examples load, and its links and commands exist."""

import re
from pathlib import Path

import pytest

from donegate.cli.main import COMMANDS
from donegate.core.params import names_in
from donegate.gate.configuration import Config, load_config
from donegate.gate.documents import Document
from donegate.gate.plan import new_plan, parse_contract

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_configs_and_contracts_load(page, tmp_path):
    # Some blocks are other programs' settings, and the plug-in's target is not installed.
    written = [
        b for b in blocks(page, "toml") if not re.search(r"\[(project|mcp_servers|tool)\b", b)
    ]
    if "plugin" in str(page.relative_to(ROOT)):
        pytest.skip("tests/oracles installs the plug-in and runs its example")
    targets = {}
    for text in [*blocks(ROOT / "docs/config.md", "toml"), *written]:
        (tmp_path / "donegate.toml").write_text(text)
        config = load_config(tmp_path / "donegate.toml")
        targets |= config.targets
    for text in blocks(page, "yaml"):
        if re.search("(?m)^requirements:", text):
            document = Document(page.name, text)
            data = parse_contract(document).data
            open_names = names_in(data) - set(data.get("values", ()))
            params = {name: "a@example.com" for name in open_names if not has_default(data, name)}
            assert new_plan(document, params, Config(config.path, config.settings, targets)).specs


def has_default(data, name):
    declared = data.get("params", {}).get(name) if isinstance(data.get("params"), dict) else None
    return isinstance(declared, dict) and "default" in declared


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        there = (page.parent / path) if path else page
        if not there.exists() or (anchor and anchor not in anchors(there)):
            broken.append(link)
    assert broken == []


@each_page
def test_commands_exist(page):
    assert set(re.findall(r"(?m)(?:^|`)donegate ([a-z]+)\b", page.read_text())) <= COMMANDS.keys()


def test_every_command_is_in_the_reference():
    text = (ROOT / "docs/cli.md").read_text()
    assert [name for name in COMMANDS if not re.search(rf"`{name}\b", text)] == []


def test_the_readme_links_every_page():
    text = (ROOT / "README.md").read_text()
    pages = [str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"({page})" not in text] == []
