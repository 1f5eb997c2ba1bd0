import shutil
import sys
from pathlib import Path

import pytest

from sanitize_runner import InputError
from sanitize_runner.toolchain import search
from sanitize_runner.toolchain.sanitizer import find_sanitizer
from tests.support.gpus import H100, plug_in
from tests.support.stand_in import StandIn

OURS = [("padding", "256"), ("strip-paths", "no"), ("leak-check", "full")]


@pytest.mark.parametrize(
    ("version", "given", "expected"),
    [
        ("13.0", ["--padding=64"], "--strip-paths no --leak-check full --padding 64"),
        (
            "13.0",
            ["--leak", "no", "--xml yes"],
            "--padding 256 --strip-paths no --leak-check no --xml",
        ),
        ("11.8", ["--xml"], "--padding 256 --leak-check full --xml yes"),
        ("11.8", ["--kernel-name=kns=a"], "--padding 256 --leak-check full --kernel-regex kns=a"),
        ("cuda-memcheck-11.8", ["--kernel-name=kns=a"], "--leak-check full --filter kns=a"),
    ],
)
def test_flags_are_spelt_as_the_version_wants(sanitizer, version, given, expected):
    tool = find_sanitizer(sanitizer.acts_as(version).path)
    assert tool.spell(OURS, tool.read_flags(given)) == expected.split()
    assert tool.is_legacy == version.startswith("cuda")


def test_a_misspelt_flag_names_the_nearest(sanitizer):
    with pytest.raises(InputError, match="Did you mean --padding"):
        find_sanitizer(sanitizer.path).read_flags(["--paddding=1"])


@pytest.fixture
def install(sanitizer, monkeypatch):
    monkeypatch.setattr(search, "_USUAL_HOMES", ())
    monkeypatch.setattr(sys, "prefix", "/nowhere")
    monkeypatch.setattr(sys, "path", [str(Path("packages").absolute())])
    monkeypatch.setenv("PATH", "/nowhere")
    for name in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)

    def copy_to(folder):
        Path(folder).mkdir(parents=True)
        return Path(shutil.copy(sanitizer.path, folder)).absolute()

    return copy_to


@pytest.mark.parametrize("variable", ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"])
def test_it_is_found_under_a_home(install, monkeypatch, variable):
    path = install("home/bin")
    assert find_sanitizer() is None
    monkeypatch.setenv(variable, str(path.parents[1]))
    assert find_sanitizer().path == path


def test_a_wheel_counts_only_with_its_helper(install):
    path = install("packages/nvidia/cu13/bin")
    assert find_sanitizer() is None
    path.with_name("TreeLauncherSubreaper").touch()
    assert find_sanitizer().path == path


@pytest.mark.parametrize(
    ("on_the_path", "cuda", "is_the_wheel"),
    [("11.8", 13, True), ("11.8", 12, False), ("13.5", 13, False)],
)
def test_a_newer_wheel_that_the_driver_can_run_goes_before_the_path(
    install, sanitizer, monkeypatch, tmp_path, on_the_path, cuda, is_the_wheel
):
    other = StandIn(tmp_path / "other").acts_as(on_the_path)
    monkeypatch.setenv("PATH", str(other.home))
    plug_in(monkeypatch, H100, cuda=cuda)
    sanitizer.acts_as("13.5")
    wheel = install("packages/nvidia/cu13/bin")
    wheel.with_name("TreeLauncherSubreaper").touch()
    assert find_sanitizer().path == (wheel if is_the_wheel else other.path)
