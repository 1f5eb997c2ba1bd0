"""Our diffs apply with the real tools, and read back as the same change."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sanitize_runner import diffs
from sanitize_runner.model.patches import Patch
from tests.support import needs

LINES = st.lists(st.sampled_from([b"a\n", b"}\n", b"\n", b"b\r\n", b"-- a/x\n", b"\xe9\n", b"z"]))


def diff_of(name, before, after):
    return diffs.unified({Path.cwd() / name: diffs.Change(before, after)}, Path.cwd())


@given(LINES, LINES, LINES, LINES)
def test_a_diff_reads_back_as_its_change(head, old, new, tail):
    before, after = (b"".join([b"top\n", *head, *middle, *tail]) for middle in (old, new))
    patch = Patch.of(diff_of("k.cu", before, after), summary="", cause="leak")
    stored = Patch.model_validate_json(patch.model_dump_json())
    assert diffs.replaced(before, diffs.replacements_in(stored.content)) == after


@pytest.mark.parametrize(
    "tool",
    [pytest.param(each, marks=needs(each[0])) for each in (["patch", "-p1"], ["git", "apply"])],
)
@pytest.mark.parametrize("name", ["k.cu", "my kernels/tile é.cu"])
@pytest.mark.parametrize(
    "before",
    [
        b"\xef\xbb\xbfi <= n\r\n// caf\xe9\r\n}\r\n",
        b"}\n" * 20 + b"i <= n\n" + b"}\n" * 20 + b"i <= n",
        b"}\n" * 20 + b"// i <= n\n" + b"}\n" * 20,
    ],
)
def test_the_usual_tools_apply_it(tool, name, before):
    path, after = Path(name), before.replace(b"<=", b"<").replace(b"// i < n\n", b"")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(before)
    subprocess.run(tool, input=diff_of(name, before, after), check=True)
    assert path.read_bytes() == after


def test_a_file_outside_the_current_folder_is_named_from_its_own():
    outside = Path.cwd().parent / "elsewhere" / "k.cu"
    assert diffs.folder_for([outside]) == outside.parent
    assert diffs.folder_for([Path.cwd() / "src" / "k.cu"]) == Path.cwd()
