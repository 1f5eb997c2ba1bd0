import json
import shutil
import stat

import pytest

from sanitize_runner.errors import InputError
from sanitize_runner.recorder.reader import read_recording
from sanitize_runner.recorder.saved import MAX_BYTES, MAX_FRAMES, load, save


@pytest.mark.parametrize("scenario", [["kinds"], ["refused"], ["graph", 1], ["hangs", 1]])
def test_a_saved_recording_comes_back_the_same(rig, tmp_path, scenario):
    recording = rig.scenario(*scenario).recording
    save(recording, tmp_path / "kept.json")
    assert load(tmp_path / "kept.json") == recording


def test_saving_over_a_public_file_makes_it_private(one_fault, tmp_path):
    path = tmp_path / "kept.json"
    path.touch(mode=0o644)
    save(one_fault.recording, path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("scenario", "value"),
    [(["reuse"], "ffffffff"), (["refused"], "07000000"), (["hangs", 1], "feffffff")],
)
def test_a_redacted_recording_holds_no_argument(rig, tmp_path, scenario, value):
    recording = rig.scenario(*scenario).recording
    save(recording, tmp_path / "whole.json")
    save(recording.redacted(), tmp_path / "redacted.json")
    assert f'"{value}"' in (tmp_path / "whole.json").read_text()
    assert f'"{value}"' not in (tmp_path / "redacted.json").read_text()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"version":1,"recording":{"proc', "cut short"),
        ("[]", "not a recording"),
        ('{"version":1,"recording":{"processes":[{}]},"stacks":[],"frames":[]}', "not a recording"),
        ('{"version":2}', "another version"),
    ],
)
def test_a_bad_saved_file_gives_a_reason(tmp_path, text, problem):
    (tmp_path / "kept.json").write_text(text)
    with pytest.raises(InputError, match=problem):
        load(tmp_path / "kept.json")


@pytest.mark.parametrize("pattern", ["run", "*.heap", "*.launches", "*.buffers", "*.frees"])
def test_a_cut_raw_file_gives_a_reason(one_fault, tmp_path, pattern):
    folder = shutil.copytree(one_fault.folder, tmp_path / "raw")
    [path] = folder.glob(pattern)
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(InputError, match="is damaged"):
        read_recording(folder)


def test_a_missing_folder_gives_a_reason(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_recording(tmp_path / "gone")


def test_a_saved_file_that_is_too_large_is_refused(tmp_path):
    with (tmp_path / "kept.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 32 MB"):
        load(tmp_path / "kept.json")


def test_a_small_file_that_stands_for_too_many_frames_is_refused(tmp_path):
    recording = {"inlinings": [{"stack": 0}] * (MAX_FRAMES // 1000 + 1)}
    document = {"version": 1, "recording": recording, "stacks": [[0] * 1000], "frames": [["f"]]}
    (tmp_path / "kept.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="over the limit of 2,000,000 frames"):
        load(tmp_path / "kept.json")
