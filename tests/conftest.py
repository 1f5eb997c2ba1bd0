import pytest

from tests.recorder.rig import Rig
from tests.support.stand_in import StandIn

_LEAKS_IN_FROM_CI = (
    "GITHUB_SHA GITHUB_HEAD_REF GITHUB_REF_NAME CI_COMMIT_SHA CI_COMMIT_REF_NAME GIT_COMMIT "
    "BRANCH_NAME RANK SLURM_PROCID FORCE_COLOR NO_COLOR"
)


@pytest.fixture(scope="session")
def built_recorders(tmp_path_factory):
    return tmp_path_factory.mktemp("recorders")


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("recorder"))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch, built_recorders):
    for name, variable in (("work", None), ("temp", "TMPDIR"), ("cache", "XDG_CACHE_HOME")):
        (tmp_path / name).mkdir()
        if variable:
            monkeypatch.setenv(variable, str(tmp_path / name))
    # Each test has a cache of its own, but need not compile the recorder again.
    (tmp_path / "cache/sanitize-runner").mkdir()
    (tmp_path / "cache/sanitize-runner/recorder").symlink_to(built_recorders)
    monkeypatch.chdir(tmp_path / "work")
    for variable in _LEAKS_IN_FROM_CI.split():
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def sanitizer(tmp_path):
    return StandIn(tmp_path / "stand-in")
