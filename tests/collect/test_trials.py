import os
import sys
from pathlib import Path

import pytest

from sanitize_runner.analysis.analyse import analyse
from sanitize_runner.collect import trials as trials_module
from sanitize_runner.collect.copies import inputs
from sanitize_runner.collect.copies.listing import Limits
from sanitize_runner.model.vocabulary import TOOLS
from sanitize_runner.process.stop import Stop
from tests.support import bad_access, needs, reasons, whole_log
from tests.support.stand_in_trials import checked, edit, output_of, state_of, tried, write

pytestmark = needs("nvcc")

CLEAN = "clean/memcheck-deep.log"
SAYS = '#include <stdio.h>\nint main() { puts("broken"); }\n'
#: Prints each file that it is given, and then writes to it.
OVERWRITES = r"""
#include <stdio.h>
#include <string.h>
void visit(const char* path) {
  char text[20] = "none";
  FILE* file = fopen(path, "r");
  if (file) fscanf(file, "%19s", text);
  file = fopen(path, "w");
  printf("%s%s ", text, file ? "" : "!");
  if (file) fputs("broken", file), fclose(file);
}
int main(int count, char** words) {
  for (int i = 1; i < count; i++)
    visit(strchr(words[i], '=') ? strchr(words[i], '=') + 1 : words[i]);
  MORE
}
"""
ONE_TOOL = {"tool": ["memcheck"]}


def test_a_trial_is_silent_and_checks_the_patched_program_once_under_each_tool(sanitizer, capfd):
    write({"app.cu": SAYS})
    sanitizer.plays(CLEAN, "trial-", runs=True)
    with checked(sanitizer, "app.cu", log_dir=Path("logs")) as (trials, first, _):
        before = state_of(".")
        [trial] = trials.run([edit("app.cu")])
        assert all(Path(run.log).exists() for run in trial.capture.runs)
    assert [(run.tool, run.output_tail, run.complete) for run in trial.capture.runs] == [
        (tool, "mended\n", True) for tool in TOOLS
    ]
    assert trial.capture.runs[0].coverage.job == first.runs[0].coverage.job
    assert (state_of("."), *capfd.readouterr()) == (before, "", "")


def test_a_fault_that_stays_keeps_its_id_and_gets_no_follow_up(sanitizer):
    kernel = "__global__ void fill(float* v) {\n  v[10] = 0;\n}\n"
    write({"src/app.cu": f"// broken\n\n{kernel}int main() {{}}"})
    path = Path("src/app.cu").resolve()
    sanitizer.plays(whole_log(bad_access(5, file=f"<copy>{path}", launch=7)), "trial-")
    sanitizer.plays(whole_log(bad_access(4, file=path, launch=6)))
    with checked(sanitizer, "src/app.cu") as (trials, first, tree):
        [trial] = trials.run([edit("src/app.cu", "broken", "one\n// more")])
    [before], [after] = analyse(first, tree).findings, analyse(trial.capture, trial.tree).findings
    assert (after.id, after.location.file, after.location.line) == (before.id, "src/app.cu", 5)
    assert "// more" in after.location.source.lines
    assert [run.purpose for run in trial.capture.runs] == ["check"]


@pytest.mark.parametrize(
    ("include", "flags"),
    [
        ('"../lib one/word.h"', []),
        ("<word.h>", ["-I../lib one"]),
        ("<word.h>", ["-I", "{top}/lib one"]),
        ('"word.h"', ["--include-path=../link"]),
        ('"{top}/link/word.h"', []),
        ("<stddef.h>", ["-include", "../link/word.h"]),
    ],
)
def test_a_patched_header_is_the_one_compiled(sanitizer, tmp_path, include, flags):
    main = f"#include {include.format(top=tmp_path)}\n" + SAYS.replace('"broken"', "WORD")
    header = '#pragma once\n#include "beside.h"\n#define WORD "broken"'
    write({"app.cpp": main, "../lib one/word.h": header, "../lib one/beside.h": ""})
    Path("../link").symlink_to(tmp_path / "lib one")
    flags = [flag.format(top=tmp_path) for flag in flags]
    sanitizer.plays(CLEAN, runs=True)
    trial = tried(sanitizer, edit("../link/word.h"), "app.cpp", nvcc_flag=flags, **ONE_TOOL)
    assert output_of(trial) == "mended\n"


def test_a_patched_file_that_is_not_compiled_is_an_obstacle(sanitizer):
    write({"app.c": SAYS, "unused.h": "// broken"})
    trial = tried(sanitizer, edit("unused.h"), "app.c", **ONE_TOOL)
    assert (trial.obstacle, len(sanitizer.calls)) == ("the patched unused.h was not compiled", 1)


@pytest.mark.parametrize("name", ["app.c", "word.h"])
def test_a_patch_that_does_not_build_gives_its_errors(sanitizer, name):
    write({"app.c": '#include "word.h"\nint main() { return broken; }', "word.h": "int broken;"})
    trial = tried(sanitizer, edit(name), "app.c", **ONE_TOOL)
    error = trial.capture.builds[0].diagnostics[0]
    assert (trial.obstacle, reasons(trial.capture)) == (None, ["build-failed"])
    assert (error.location.file, error.location.line) == ("app.c", 2)


def test_the_program_reads_copies_and_writes_over_nothing(sanitizer, tmp_path):
    data = tmp_path / "the data"
    more = f'visit("here"); visit("linked"); visit("../the data/f"); visit("{data}/g");'
    write({"app.c": OVERWRITES.replace("MORE", more), "here": "here", "sub/a": "a"})
    write({data / name: name for name in "bcdefgh"})
    Path("linked").symlink_to(data / "e")
    arguments = ["sub/a", data / "b", "../the data/c", f"--out={data}/d", data / "new", "../new"]
    arguments.append("../" * 30 + f"{data}/h"[1:])
    sanitizer.plays(CLEAN, "trial-", runs=True)
    before = state_of(data), state_of(".")
    trial = tried(sanitizer, edit("app.c"), "app.c", "--", *arguments, **ONE_TOOL)
    assert output_of(trial) == "a b c d none none h here e f g "
    assert ((state_of(data), state_of(".")), Path("../new").exists()) == (before, False)


def test_what_is_too_large_to_copy_is_an_obstacle_where_it_may_matter(sanitizer, monkeypatch):
    monkeypatch.setattr(inputs, "CURRENT_FOLDER_LIMITS", Limits(10, 1))
    monkeypatch.setattr(inputs, "NAMED_LIMITS", Limits(10, 1))
    main = '#include <stdio.h>\nint main() { return !fopen("broken", "r"); }'
    write({"app.c": main, "large": "x" * (2 << 20), "small": ""})
    sanitizer.plays(CLEAN, "trial-", runs=True)
    with checked(sanitizer, "app.c", **ONE_TOOL) as (trials, _, _):
        small, large = trials.run([edit("app.c", new=name) for name in ("small", "large")])
    assert (small.obstacle, reasons(small.capture)) == (None, [])
    assert "too large" in large.obstacle
    named = tried(sanitizer, edit("app.c"), "app.c", "--", "large", **ONE_TOOL)
    assert named.obstacle == "large does not fit into a copy of 10 files or 1 MB"


def test_each_trial_gets_the_standard_input_of_the_first_check(sanitizer):
    main = (
        "#include <stdio.h>\nint main() { for (int c; (c = getchar()) > 0;) putchar(c); } // broken"
    )
    write({"app.c": main, "../input": "typed"})
    sanitizer.plays(CLEAN, runs=True)
    ours = os.dup(0)
    try:
        with Path("../input").open() as file:
            os.dup2(file.fileno(), 0)
        with checked(sanitizer, "app.c", **ONE_TOOL) as (trials, first, _):
            made = [*trials.run([edit("app.c")] * 2), *trials.run([edit("app.c")])]
    finally:
        os.dup2(ours, 0)
        os.close(ours)
    assert [first.runs[0].output_tail, *map(output_of, made)] == ["typed"] * 4


def test_a_hang_ends_as_a_timeout(sanitizer, monkeypatch):
    monkeypatch.setattr(trials_module, "LEAST_SECONDS_FOR_A_PASS", 0.1)
    write({"app.c": "#include <unistd.h>\nint main() { /*broken*/ }"})
    sanitizer.plays(CLEAN, runs=True)
    trial = tried(sanitizer, edit("app.c", "/*broken*/", "pause();"), "app.c")
    assert (trial.obstacle, reasons(trial.capture)) == (None, ["timeout"])


def test_nothing_is_tried_after_a_stop(sanitizer):
    write({"app.c": SAYS})
    stop = Stop()
    with checked(sanitizer, "app.c", stop=stop, **ONE_TOOL) as (trials, _, _):
        stop.interrupt()
        [trial] = trials.run([edit("app.c")])
    assert (trial.obstacle, len(sanitizer.calls)) == ("the check was interrupted", 1)


@pytest.mark.parametrize(
    ("word", "given", "expected"),
    [
        ("app.c", {}, True),
        ("app.c", {"no_verify": True}, False),
        (sys.executable, {}, False),
        (sys.executable, {"build": "make"}, True),
        (sys.executable, {"build": "make", "no_verify": True}, False),
    ],
)
def test_when_trials_are_possible(sanitizer, word, given, expected):
    write({"app.c": SAYS})
    with checked(sanitizer, word, **ONE_TOOL, **given) as (trials, _, _):
        assert trials.is_possible is expected


@pytest.mark.parametrize(
    ("given", "room", "overlap"), [({}, 2, True), ({"jobs": 1}, 2, False), ({}, 1, False)]
)
def test_trials_run_side_by_side_where_they_may(sanitizer, monkeypatch, given, room, overlap):
    monkeypatch.setattr(trials_module, "runs_that_fit", lambda first: room)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1})
    write({"app.c": '#include <stdlib.h>\nint main() { return system(getenv("WORK")); } // broken'})
    monkeypatch.setenv("WORK", "date +%s.%N; sleep 3; date +%s.%N")
    sanitizer.plays(CLEAN, "trial-", runs=True)
    with checked(sanitizer, "app.c", **ONE_TOOL, **given) as (trials, _, _):
        spans = [[*map(float, output_of(t).split())] for t in trials.run([edit("app.c")] * 2)]
    assert (max(start for start, _ in spans) < min(end for _, end in spans)) is overlap
