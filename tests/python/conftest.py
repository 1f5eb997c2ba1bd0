import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import sanitize_runner
from tests.support import COMMAND, bad_access, failed_call, uninitialized

_RECORDS = {
    "overrun": bad_access(kernel="gelu"),
    "underrun": bad_access(9, kernel="bag", offset=-4, access="read"),
    "junk": uninitialized(kernel="blend"),
    "sticky": failed_call("cudaDeviceSynchronize"),
    "assert": "========= Warp assert\n=========     at check(int *)+0x20\n========= \n",
}
# A test module imports this where a real one would import its framework.
_GPU = f"""
import os

def report(*records):
    with open(os.environ["STAND_IN_LOG"], "a") as log:
        log.write("".join({json.dumps(_RECORDS)}[each] for each in records))

def is_under(tool):
    return tool in os.environ.get("STAND_IN_LOG", "").rpartition("/")[2]

def note(text):
    with open("notes", "a") as notes:
        notes.write(f"{{text}}\\n")
"""


class Suite:
    """A folder of tests, checked with the stand-in sanitizer."""

    def __init__(self, pytester, sanitizer):
        self.pytester, self.sanitizer = (
            pytester,
            sanitizer.plays("clean/memcheck-deep.log", runs=True),
        )
        pytester.makepyfile(gpu=_GPU)

    def holds(self, tests):
        self.pytester.makepyfile(test_ops=f"import os, time, pytest, gpu\n{tests}")
        return self

    def run(self, *words, ours=()):
        """As `sanitize-runner run python -m pytest`."""
        command = COMMAND, "run", *self._options(ours), sys.executable, "-m", "pytest", *words
        return self.pytester.run(*command, timeout=200)

    def sanitize(self, *words, ours=()):
        """As `pytest --sanitize`."""
        options = f"--sanitize-args={shlex.join(self._options(ours))}"
        return self.pytester.runpytest_subprocess("--sanitize", options, *words, timeout=200)

    def _options(self, ours):
        return ["--sanitizer", str(self.sanitizer.path), "--json", "report.json", *ours]

    @property
    def report(self):
        return sanitize_runner.load_report("report.json")

    @property
    def tests_by_kernel(self):
        return {each.kernel.partition("(")[0]: each.tests for each in self.report.findings}

    @property
    def notes(self):
        return Path("notes").read_text().splitlines()


@pytest.fixture
def suite(pytester, sanitizer):
    return Suite(pytester, sanitizer)


@pytest.fixture
def check(rig, sanitizer, tmp_path):
    """Checks a script that has the fake driver, and stand-ins where its libraries would be."""
    libraries = tmp_path / "site-packages"
    shutil.copytree(Path(__file__).with_name("frameworks"), libraries)
    sanitizer.plays("clean/memcheck-deep.log", runs=True)

    def run(script, *options, python=(sys.executable,), **variables):
        Path("app.py").write_text(script)
        fakes = f"LD_LIBRARY_PATH={rig.home}", f"LD_PRELOAD={rig.sanitizer}", "FAKE_LOG=fake.log"
        variables = {**os.environ, "PYTHONPATH": str(libraries), **variables}
        words = "--assume-kernels", *options, "env", *fakes, *python, "app.py"
        return sanitizer.report(*words, env=variables)

    return run
