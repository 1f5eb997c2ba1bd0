"""Past a limit on the sources, the finding stays and says what was left out."""

from pathlib import Path

import pytest

from sanitize_runner.analysis import findings
from sanitize_runner.sources import macros, program, tree
from tests.support import bad_access, parsed, whole_log

KERNEL = """\
#include "util.h"
__global__ void fill(float* v) {
  int i = threadIdx.x;
  v[i] = 1;
  v[i] = 2;
}
int main() {
  float* v;
  cudaMalloc(&v, 10 * sizeof(float));
  fill<<<1, 32>>>(v);
}
"""


@pytest.fixture(autouse=True)
def _sources():
    Path("app.cu").write_text(KERNEL)
    Path("util.h").write_text("")


def only_note():
    (finding,) = parsed(whole_log(bad_access())).findings
    (note,) = finding.notes
    return note


def test_within_the_limits_nothing_is_said():
    assert parsed(whole_log(bad_access())).findings[0].notes == []


def test_a_file_that_is_too_large_to_show():
    Path("app.cu").write_text(KERNEL + " " * tree.MAX_SOURCE_BYTES)
    assert only_note() == "app.cu was not read: it is over the limit of 8 MB."


@pytest.mark.parametrize("name", ["app.cu", "util.h"])
def test_a_file_that_is_too_large_to_replay(name):
    with Path(name).open("a") as file:
        file.write(" " * program.MAX_CHARACTERS)
    assert only_note().startswith(f"{name} was not read in full")


def test_too_many_headers():
    names = [f"{n}.h" for n in range(program.MAX_FILES)]
    for name in names:
        Path(name).touch()
    Path("util.h").write_text("".join(f'#include "{name}"\n' for name in names))
    assert only_note().startswith("198.h was not read in full")


def test_macros_that_expand_without_end():
    depth = macros.MAX_EXPANDED_TOKENS.bit_length()
    doubling = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(depth))
    Path("util.h").write_text(f"#define M0\n{doubling}M{depth}\n")
    assert only_note().startswith("util.h was not read in full")


def test_a_search_that_stops_before_the_source(monkeypatch):
    monkeypatch.setattr(tree, "MAX_FOLDERS", 1)
    Path("src").mkdir()
    Path("app.cu").rename("src/app.cu")
    assert "where the search stops" in only_note()


def test_findings_past_the_reserve_of_steps_keep_their_ids(monkeypatch):
    log = whole_log(bad_access(4), bad_access(5))
    ids = [each.id for each in parsed(log).unfolded]
    monkeypatch.setattr(findings, "RESERVE_OF_STEPS", 1)
    monkeypatch.setattr(findings, "_STEPS_FOR_A_FAULT", 0)
    first, second = parsed(log).unfolded
    assert [first.id, second.id] == ids
    assert first.diagnosis.caret
    assert not second.diagnosis.caret
    assert "not replayed" in second.notes[0]
