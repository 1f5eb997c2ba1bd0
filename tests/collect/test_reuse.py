"""Builds run side by side, and compile only what has changed."""

import os
import time
from pathlib import Path

import psutil
import pytest

import sanitize_runner
from sanitize_runner.collect import object_cache, program
from sanitize_runner.collect.side_by_side import cores
from tests.support import bad_access, needs, whole_log
from tests.support.stand_in_trials import checked, edit, output_of, write

pytestmark = needs("nvcc")
on_two_cores = pytest.mark.skipif(cores() < 2, reason="there is one core")

CLEAN = "clean/memcheck-deep.log"
PROJECT = {
    "main.cpp": "#include <stdio.h>\nconst char* word();\nint main() { puts(word()); }\n",
    "word.cpp": "#include <word.h>\nconst char* word() { return WORD; }\n",
    "second/word.h": '#define WORD "broken"\n',
}
SOURCES, FLAGS = ["main.cpp", "word.cpp"], ["-Ifirst", "-Isecond"]


class Nvcc:
    """The real one, behind a script that notes each call and then does what a test adds."""

    def __init__(self, home):
        self.path, self._calls = home / "nvcc", home / "nvcc-calls"
        self.before_each_call("")

    def before_each_call(self, shell):
        self.path.write_text(f'#!/bin/sh\necho "$*" >> {self._calls}\n{shell}\nexec nvcc "$@"\n')
        self.path.chmod(0o755)

    def compiled(self):
        """For the first kind of build, since the last time that this was asked."""
        calls = [line.split() for line in self._calls.read_text().splitlines()]
        self._calls.unlink()
        words = (word for call in calls if {"-c", "-lineinfo"} <= set(call) for word in call)
        return sorted(Path(word).name for word in words if word.endswith((".cpp", ".cu")))


@pytest.fixture
def nvcc(tmp_path):
    return Nvcc(tmp_path)


@pytest.fixture
def run(sanitizer, nvcc, monkeypatch):
    monkeypatch.setattr(program, "has_an_idle_core", lambda: True)
    write(PROJECT)

    def run(*flags, sources=SOURCES):
        time.sleep(0.05)  # what was saved an instant ago is not kept
        sanitizer.plays(CLEAN, runs=True)
        settings = sanitize_runner.Settings(
            sanitizer=sanitizer.path, nvcc=nvcc.path, tool=["memcheck"], nvcc_flag=[*FLAGS, *flags]
        )
        return sanitize_runner.run(sources, settings)

    return run


def said(report):
    return report.runs[0].output_tail.strip()


def entries():
    return list(Path(os.environ["XDG_CACHE_HOME"], "sanitize-runner/objects").glob("*"))


def test_only_what_has_changed_is_compiled_again(run, nvcc, monkeypatch):
    assert (said(run()), nvcc.compiled()) == ("broken", SOURCES)
    assert (said(run()), nvcc.compiled()) == ("broken", [])
    before = Path("second/word.h").stat()
    write({"second/word.h": '#define WORD "mended"\n'})
    os.utime("second/word.h", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (said(run()), nvcc.compiled()) == ("mended", ["word.cpp"])
    write({"second/word.h": '#define WORD ("abcd" + SKIP)\n'})
    assert [said(run(f"-DSKIP={n}")) for n in (0, 1)] == ["abcd", "bcd"]
    for skip, rest in enumerate(["abcd", "bcd"]):
        monkeypatch.setenv("NVCC_APPEND_FLAGS", f"-DSKIP={skip}")
        assert said(run()) == rest


def test_a_new_header_that_shadows_an_old_one_is_seen(run):
    run()
    write({"first/word.h": '#define WORD "shadow"\n'})
    assert said(run()) == "shadow"


def test_a_header_for_device_code_alone_counts_and_warnings_are_kept(run):
    write({"a.cu": '#ifdef __CUDA_ARCH__\n#include "k.h"\n#endif\nint main() {}', "k.h": ""})
    assert run(sources=["a.cu"]).builds[0].diagnostics == []
    write({"k.h": "__device__ void f() { int unused; }"})
    fresh, kept = (run(sources=["a.cu"]).builds[0].diagnostics for _ in range(2))
    assert fresh == kept != []


def test_a_header_that_is_saved_during_the_compile_leaves_no_stale_object(run, nvcc):
    saving = """echo '#define WORD "mended"' > second/word.h"""
    # Only the first build saves: the others run beside it, and may end before it reads the header.
    others = '*" -G "*|*-Xptxas*|*-fdevice-sanitize*'
    nvcc.before_each_call(
        f'case "$*" in {others}) ;; *word.cpp*-c*) nvcc "$@"; {saving}; exit;; esac'
    )
    assert said(run()) == "broken"
    nvcc.before_each_call("")
    assert said(run()) == "mended"


def test_a_damaged_or_unwritable_cache_only_costs_time(run, nvcc, monkeypatch):
    run()
    for entry in entries():
        entry.write_bytes(entry.read_bytes().replace(b"broken", b"BROKEN"))
    nvcc.compiled()
    assert [(said(run()), nvcc.compiled()) for _ in range(2)] == [
        ("broken", ["word.cpp"]),
        ("broken", []),
    ]
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    assert said(run()) == "broken"


def test_the_cache_keeps_to_its_size(run, monkeypatch):
    run()
    monkeypatch.setattr(object_cache, "MAX_BYTES", sum(e.stat().st_size for e in entries()))
    run("-DOTHER")
    assert 0 < sum(entry.stat().st_size for entry in entries()) <= object_cache.MAX_BYTES


@pytest.mark.parametrize(
    ("flags", "sources"), [(["-x", "cu"], SOURCES), (["word.cpp"], ["main.cpp"])]
)
def test_flags_that_need_one_command_get_one(run, flags, sources):
    assert (said(run(*flags, sources=sources)), entries()) == ("broken", [])


def test_sources_may_share_a_name(run):
    write({"other/main.cpp": PROJECT["word.cpp"]})
    assert said(run(sources=["main.cpp", "other/main.cpp"])) == "broken"


def meeting(*patterns):
    """Each of these compiles goes on only once the other has begun."""
    marks = "".join(f"{pattern}) touch ../{n};; " for n, pattern in enumerate(patterns))
    waiting = "timeout 60 sh -c 'until [ -e ../0 -a -e ../1 ]; do sleep 0.05; done' || exit 1"
    return f'case "$*" in {marks}*) exec nvcc "$@";; esac\n{waiting}'


@on_two_cores
def test_sources_are_compiled_side_by_side(run, nvcc):
    nvcc.before_each_call(meeting("*-lineinfo*main.cpp*", "*-lineinfo*word.cpp*"))
    assert said(run()) == "broken"


@on_two_cores
def test_the_debug_build_is_made_beside_the_first(run, nvcc, sanitizer):
    write({"a.cpp": "int main() {}"})
    sanitizer.plays(whole_log(bad_access()))
    nvcc.before_each_call(meeting("*-lineinfo*", "*-G*"))
    builds = run(sources=["a.cpp"]).builds
    assert [(b.name, b.succeeded) for b in builds] == [("optimised", True), ("debug", True)]


@on_two_cores
@pytest.mark.parametrize("outcome", ["exit 1", "exec sleep 600"])
def test_a_build_that_nothing_needed_has_no_say_and_is_ended(run, nvcc, outcome):
    write({"a.cpp": "int main() {}"})
    nvcc.before_each_call(f'case "$*" in *-G*) echo $$ > ../pid; {outcome};; esac')
    report = run(sources=["a.cpp"])
    assert (report.verdict, [build.name for build in report.builds]) == ("clean", ["optimised"])
    assert not psutil.pid_exists(int(Path("../pid").read_text()))


def test_a_busy_machine_builds_only_what_is_needed(run, nvcc, monkeypatch):
    monkeypatch.setattr(program, "has_an_idle_core", lambda: False)
    nvcc.before_each_call('case "$*" in *-G*) touch ../debug;; esac')
    write({"a.cpp": "int main() {}"})
    run(sources=["a.cpp"])
    assert not Path("../debug").exists()


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ('#define CHECK printf("%s:%d", __FILE__, __LINE__)', ["word.cpp"]),
        ("const char* here = __FILE__;", SOURCES),
        ('const char* output = "{top}/work/out.txt";', SOURCES),
    ],
)
def test_a_trial_compiles_what_its_patch_or_its_folder_changes(
    sanitizer, nvcc, tmp_path, more, expected
):
    write(PROJECT | {"main.cpp": PROJECT["main.cpp"] + more.format(top=tmp_path)})
    sanitizer.plays(CLEAN, runs=True)
    given = dict(nvcc=nvcc.path, nvcc_flag=FLAGS, tool=["memcheck"])
    with checked(sanitizer, *SOURCES, **given) as (trials, _, _):
        nvcc.compiled()
        assert output_of(trials.run([edit("second/word.h")])[0]) == "mended\n"
    assert nvcc.compiled() == expected
