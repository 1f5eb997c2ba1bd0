"""The pytest under the sanitizer. It collects as the front did, and runs what it is told to."""

from __future__ import annotations

import os
import warnings
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import device
from .channel import ADDRESS, Channel

#: Selecting, distributing and reporting are the front's.
_OPTIONS = {
    "lf": False,
    "failedfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "cacheclear": False,
    "maxfail": 0,
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "xmlpath": None,
    "usepdb": False,
    "trace": False,
}


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    channel = Channel.to(os.environ.pop(ADDRESS))  # a test may start a pytest of its own
    setup = channel.receive() or {}
    options = early_config.known_args_namespace
    options.cov_append = True  # or each worker would erase the last one's coverage
    if getattr(options, "capture", None) == "fd":  # the screen is the front's
        with Path(setup["output"]).open("ab") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
    early_config.add_cleanup(channel.close)
    early_config.pluginmanager.register(_Worker(early_config, channel, setup))
    yield


class _Worker:
    def __init__(self, config: pytest.Config, channel: Channel, setup: dict[str, Any]) -> None:
        self._config, self._channel, self._setup = config, channel, setup
        self._reports: list[object] = []
        self._warnings: list[object] = []
        self._errors: list[str] = []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, None, None]:
        vars(config.option).update(_OPTIONS)
        if basetemp := self._setup["basetemp"]:  # pytest empties it, and other workers need theirs
            Path(basetemp).mkdir(parents=True, exist_ok=True)
            config.option.basetemp = f"{basetemp}/worker-{os.getpid()}"
        if self._setup["workerinput"]:
            vars(config).update(workerinput=self._setup["workerinput"], workeroutput={})
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionstart(self) -> Generator[None, None, None]:
        plugins = self._config.pluginmanager
        if reporter := plugins.get_plugin("terminalreporter"):
            screen = Path(self._setup["screen"]).open("w", encoding="utf-8")  # noqa: SIM115
            self._config.add_cleanup(screen.close)
            vars(reporter).update(vars(type(reporter)(self._config, screen)))
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """No plugin may take this for a run of the whole suite, where it is only of the rest."""
        yield
        left = {name for test in self._setup["tests"] for name in _ids_here(test)}
        self._config.hook.pytest_deselected(items=[e for e in items if e.nodeid not in left])
        items[:] = [each for each in items if each.nodeid in left]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._errors.append(report.longreprtext)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = {item.nodeid: item for item in session.items}

        def find(test: str | None) -> pytest.Item | None:
            return next(filter(None, map(items.get, _ids_here(test or ""))), None)

        self._channel.send(
            is_usable=device.settle(), captured=self._captured_stderr(), errors=self._errors
        )
        while order := self._channel.receive():
            ending = None
            if item := find(order["test"]):
                ending = self._run(item, find(order["following"]), is_wanted=order["is_wanted"])
            self._channel.send(
                reports=self._reports,
                warnings=self._warnings,
                exit=ending and (ending.msg, ending.returncode),
                is_usable=device.settle() and not ending,
            )
            if ending:
                raise ending
            self._reports, self._warnings = [], []
        return True

    def _captured_stderr(self) -> str | None:
        """A path to pytest's nameless file. A device assert is printed there before an abort."""
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        if not capture or self._config.option.capture != "fd":
            return None
        capture.resume_global_capture()
        descriptor = os.dup(2)
        capture.suspend_global_capture(in_=True)
        return f"/proc/{os.getpid()}/fd/{descriptor}"

    def _run(self, item: pytest.Item, following: pytest.Item | None, *, is_wanted: bool) -> Any:
        """What `pytest.exit` raised, if the test called that."""
        if not is_wanted:  # its turn must still come, to tear down what the next does not need
            item.add_marker(pytest.mark.skip)
        try:
            self._config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except pytest.exit.Exception as ending:
            return ending
        return None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        hook = self._config.hook
        report.user_properties = [(name, _as_sent(value)) for name, value in report.user_properties]
        self._reports.append(hook.pytest_report_to_serializable(config=self._config, report=report))

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage, when: str) -> None:
        if when == "runtest":
            said = warning_message
            self._warnings.append(
                (str(said.message), said.category.__name__, said.filename, said.lineno)
            )


def _ids_here(test: str) -> tuple[str, str]:
    """xdist's `loadgroup` adds `@group` to an id."""
    return test, test.rpartition("@")[0]


def _as_sent(value: object) -> object:
    return value if isinstance(value, (str, int, float, type(None))) else str(value)
