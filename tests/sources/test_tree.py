import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sanitize_runner.sources.tree import SourceTree
from tests.support import bad_access, parsed, whole_log


def write(path, text="one\ntwo\nthree\nfour\n"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def finding_for(file, **settings):
    return parsed(whole_log(bad_access(file=file)), **settings).findings[0]


@pytest.mark.parametrize("printed", ["k.cu", "/build/src/a/k.cu", "C:\\work\\a\\k.cu", "a/k.cu"])
def test_a_source_is_found_by_the_end_of_its_path(printed):
    write("a/k.cu")
    assert finding_for(printed).location.file == "a/k.cu"


def test_an_ambiguous_name_shows_no_source_and_says_so():
    write("a/k.cu")
    write("k.cu")
    finding = finding_for("k.cu")
    assert finding.location.source is None
    assert "2 files" in finding.notes[0]
    assert finding_for("/ci/a/k.cu").location.file == "a/k.cu"
    assert finding_for("/ci/k.cu", path_map={"/ci": "a"}).location.file == "a/k.cu"


def test_a_log_cannot_pull_in_a_file_from_outside_the_roots(tmp_path):
    write(tmp_path / "secret.cu", "password\n" * 9)
    write("id_rsa", "password\n" * 9)
    Path("link.cu").symlink_to(tmp_path / "secret.cu")
    Path("key.cu").symlink_to("id_rsa")
    for printed in (
        tmp_path / "secret.cu",
        "../secret.cu",
        "link.cu",
        "id_rsa",
        "key.cu",
        "/m/../secret.cu",
    ):
        assert "password" not in finding_for(printed, path_map={"/m": "."}).model_dump_json()


def test_paths_are_also_given_from_the_top_of_the_repository(monkeypatch):
    write(".git/HEAD")
    write("lib/k.cu")
    monkeypatch.chdir("lib")
    place = finding_for("k.cu").location
    assert (place.file, place.repository_path) == ("k.cu", "lib/k.cu")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_source_is_read_as_a_log_is(encoding):
    Path("a.cu").write_bytes("// é\r\nv[i] = 1;\r\n".encode(encoding))
    assert SourceTree([Path()]).find("a.cu").lines == ["// é", "v[i] = 1;"]


def test_threads_that_read_a_file_at_once_get_one_object(monkeypatch):
    write("k.cu")
    both_are_reading, read = threading.Barrier(2), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: (both_are_reading.wait(5), read(path))[1])
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(SourceTree([Path.cwd()]).find, ["k.cu"] * 2)
    assert first is second is not None
