"""`--patch` writes one diff that the real tools apply, and harms no file."""

import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support import COMMAND, LOGS, cli, needs, saved
from tests.support.patches import SOURCE, finding_with, of_every_sort, patch_of, report_with

TOOLS = [pytest.param(t, marks=needs(t[0])) for t in (["patch", "-p1", "-F0"], ["git", "apply"])]
NUMBERED = b"".join(b"line %d;\r\n" % n for n in range(1, 40)) + b"// caf\xe9 end"


def saved_with(*patches):
    findings = (finding_with(each, name=f"k{n}") for n, each in enumerate(patches))
    return saved(report_with(*findings), "r.json")


def test_it_holds_each_verified_patch_once_and_no_other():
    done = cli("report", saved(of_every_sort()), "--patch", "fix.patch")
    assert Path("fix.patch").read_bytes() == patch_of().content
    assert "1 verified patch; to apply: patch -p1 < fix.patch" in done.stderr
    assert done.returncode == 1


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(
    "edits",
    [
        {b"line 9;": b"nine"},
        {b"line 9;": b"nine\r\nmore", b"line 10;\r\n": b"", b"line 30;": b"thirty"},
        {b"line 1;": b"top\r\nline 1;", b"line 8;": b"eight", b"end": b"close"},
        {b"line 39;": b"last", b"end": b"end\r\n"},
    ],
)
def test_the_usual_tools_apply_patches_of_one_file_together(tool, edits):
    name, expected = "my kernels/tile é.cu", NUMBERED
    patches = [patch_of(*edit, source=NUMBERED, name=name) for edit in edits.items()]
    cli("report", saved_with(*patches, patch_of()), "--patch", "fix.patch")
    subprocess.run(tool, input=Path("fix.patch").read_bytes(), check=True)
    for edit in edits.items():
        expected = expected.replace(*edit)
    assert Path(name).read_bytes() == expected
    assert Path("app.cu").read_bytes() == SOURCE.replace(b"<=", b"<")


@pytest.mark.parametrize("other", [{"new": b"!="}, {"source": b"\n" + SOURCE}])
def test_a_patch_that_clashes_is_left_out_and_named(other):
    done = cli("report", saved_with(patch_of(), patch_of(summary="Two.", **other)), "--patch=f")
    assert Path("f").read_bytes() == patch_of().content
    assert "clashes with another: Two." in done.stderr


@needs("patch")
@pytest.mark.parametrize("names", [["../my lib/k.cu"], ["../my lib/k.cu", "app.cu"]])
def test_the_command_that_we_print_applies_it_in_the_right_folder(names):
    done = cli("report", saved_with(*(patch_of(name=n) for n in names)), "--patch", "my fix")
    *words, _, file = shlex.split(done.stderr.partition("to apply: ")[2])
    subprocess.run(words, input=Path(file).read_bytes(), check=True)
    assert {Path(name).read_bytes() for name in names} == {SOURCE.replace(b"<=", b"<")}


@pytest.mark.parametrize("command", ["run", "parse", "report", "redacted"])
def test_no_stale_patch_stays(command, sanitizer):
    Path("fix.patch").write_bytes(patch_of().content)
    name, *words = {
        "run": ["run", "--sanitizer", sanitizer.path, "true"],
        "parse": ["parse", LOGS / "leak/memcheck-deep.log"],
        "report": ["report", saved(report_with(finding_with(patch_of(status="untested"))))],
        "redacted": ["report", "--redact", saved_with(patch_of())],
    }[command]
    for _ in ("over a patch", "over an empty file"):
        assert "fix.patch is empty" in cli(name, "--patch", "fix.patch", *words).stderr
        assert Path("fix.patch").read_bytes() == b""


@pytest.mark.parametrize("name", ["app.cu", "link.patch", "kernel.tcc", "Makefile", "r.json"])
def test_it_replaces_nothing_but_a_patch(name):
    report = saved_with(patch_of())
    Path("link.patch").symlink_to("app.cu")
    for other in ("kernel.tcc", "Makefile"):
        Path(other).write_bytes(SOURCE)
    before = Path(name).read_bytes()
    done = cli("report", report, "--patch", name)
    assert (done.returncode, Path(name).read_bytes()) == (2, before)
    assert "would replace" in done.stderr


def test_it_spares_a_file_that_the_program_made(sanitizer):
    sanitizer.plays("clean/memcheck-deep.log", runs=True)
    done = sanitizer.run("--patch", "made.cu", "sh", "-c", "echo code > made.cu")
    assert (done.returncode, Path("made.cu").read_text()) == (2, "code\n")


def test_stdout_gets_the_exact_bytes():
    patch = patch_of(b"end", b"close", source=NUMBERED)
    done = subprocess.run([COMMAND, "report", saved_with(patch), "--patch=-"], capture_output=True)
    assert done.stdout == patch.content


@pytest.mark.parametrize("line", [b"::error::x\n", b"// ##vso[task.complete]\n", b"// \x1b[2J\n"])
def test_text_that_a_log_would_obey_goes_only_to_a_file(line):
    patch = patch_of(source=line + b"i <= n\n")
    done = cli("report", saved_with(patch), "--patch", "-")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Give --patch a file name" in done.stderr
    cli("report", "r.json", "--patch", "fix.patch")
    assert Path("fix.patch").read_bytes() == patch.content
