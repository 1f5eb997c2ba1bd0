"""The manual stays true."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import get_args

import click
import pytest

import sanitize_runner
from sanitize_runner.cli import main
from sanitize_runner.model.vocabulary import Cause, GapReason, Kind
from sanitize_runner.storage.settings_file import load_settings
from tests.support import FIXTURES, LOGS, ROOT, cli, needs

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
OPTIONS = {
    name for c in main.commands.values() for p in c.params for name in p.opts if name[0] == "-"
}
OTHER_TOOLS_OPTIONS = {"--xml", "--gpus", "--help", "--dump-kernel-launches"}
OTHER_TOOLS_OPTIONS |= {"--sanitize", "--sanitize-args", "--lf", "--pdb"}  # pytest's


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def test_every_command_and_option_is_documented():
    named = set(re.findall(r"`([\w-]+)", PAGES["commands.md"]))
    assert (OPTIONS | main.commands.keys()) - named == set()


@pytest.mark.parametrize("page", PAGES)
def test_every_documented_option_exists(page):
    assert set(re.findall(r"`(--[\w-]+)", PAGES[page])) - OPTIONS - OTHER_TOOLS_OPTIONS == set()


def test_every_example_is_a_valid_command_line():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    examples = [
        line.partition("sanitize-runner ")[2] for line in lines if "sanitize-runner " in line
    ]
    assert len(examples) > 10
    for example in examples:
        name, *words = shlex.split(example, comments=True)
        assert isinstance(main.commands[name].make_context(name, words), click.Context)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("findings.md", get_args(Kind) + get_args(Cause)),
        ("troubleshooting.md", get_args(GapReason)),
        ("json.md", [*sanitize_runner.Report.model_fields, *sanitize_runner.Finding.model_fields]),
    ],
)
def test_every_name_is_documented(page, names):
    assert [name for name in names if f"`{name}`" not in PAGES[page]] == []


def test_every_setting_has_an_option_of_its_name():
    keys = {f"--{name.replace('_', '-')}" for name in sanitize_runner.Settings.model_fields}
    assert keys - OPTIONS == {"--suppress"}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    targets = re.findall(r"\]\(([^)#]+)", PAGES[page])
    assert [target for target in targets if not (folder / target).exists()] == []


def test_the_readmes_example_is_what_we_print():
    """But for its trial, which needs a GPU; `make test-gpu` covers that."""
    _, *shown = blocks("README.md", "text")[0].splitlines()
    screen = cli("parse", "token_layernorm.log.gz", cwd=FIXTURES / "recorded").stdout.splitlines()
    missing = [line.split()[0] for line in shown if line not in screen]
    assert missing == ["verified", "Checked", "initcheck"]


def test_the_settings_example_loads():
    Path("s.toml").write_text(blocks("commands.md", "toml")[0])
    assert load_settings(Path("s.toml"), {}).fail_on == "error"


def test_the_python_example_runs(capsys):
    shutil.copy(LOGS / "leak/memcheck-deep.log", "memcheck.log")
    exec(blocks("commands.md", "python")[0], {})
    assert capsys.readouterr().out == "Leaked allocation in step() leak\n"


@needs("jq")
def test_the_jq_examples_run():
    shutil.copy(FIXTURES / "stored/report-1.json", "report.json")
    Path("history.jsonl").write_text('{"cut\n' + (FIXTURES / "stored/history-1.jsonl").read_text())
    for line in blocks("json.md", "sh")[0].splitlines():
        output = subprocess.check_output(line, shell=True, text=True)
        assert "errors" in output or "three_bugs.cu" in output
