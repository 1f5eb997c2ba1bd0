"""The pytest that the user sees. It selects and reports, and has each test run by a worker.

It is not under the sanitizer, so no fault can end it. Under xdist, each of xdist's processes is a
front of its own.
"""

from __future__ import annotations

import builtins
import os
import warnings
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .channel import ADDRESS, Channel

#: Names a file for pytest's own exit code, which `pytest --sanitize` passes on.
STATUS_FILE = "SANITIZE_RUNNER_PYTEST_STATUS"
_PHASES = ("setup", "call", "teardown")


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    # The latest plugin is asked first, and no other may take a test and run it here.
    config.pluginmanager.register(_Front(config), "sanitize-runner-front")


class _Front:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._channel = Channel.to(os.environ[ADDRESS])
        config.add_cleanup(self._channel.close)
        self._failures_of_ours = 0

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._channel.send(
            tests=[item.nodeid for item in session.items],
            variables={n: v for n, v in os.environ.items() if n.startswith("PYTEST_XDIST_")},
            workerinput=getattr(self._config, "workerinput", None),
            basetemp=self._config.option.basetemp,
        )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, None, None]:
        """A plugin that sums up what its fixtures did would find here that they did nothing.

        Syrupy, for one, would delete every snapshot as unused. The workers' copies do that work.
        """
        plugins = self._config.pluginmanager
        for plugin, _ in plugins.list_plugin_distinfo():
            if _has_fixtures(plugin) and hasattr(plugin, "pytest_sessionfinish"):
                plugins.unregister(plugin)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        self._channel.send(test=item.nodeid, following=nextitem and nextitem.nodeid)
        answer = self._channel.receive()
        if answer is None:
            pytest.exit("sanitize-runner has ended", pytest.ExitCode.INTERRUPTED)
        if answer["exit"]:
            pytest.exit(*answer["exit"])
        for report in self._reports(item, answer):
            item.ihook.pytest_runtest_logreport(report=report)
        for warning in answer["warnings"]:
            item.ihook.pytest_warning_recorded.call_historic(
                kwargs={
                    "warning_message": _warning(*warning),
                    "when": "runtest",
                    "nodeid": item.nodeid,
                    "location": None,
                }
            )
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _reports(self, item: pytest.Item, answer: dict[str, Any]) -> list[pytest.TestReport]:
        read = self._config.hook.pytest_report_from_serializable
        reports = [read(config=self._config, data=data) for data in answer["reports"]]
        reports = reports or [_blank_report(item, phase) for phase in _PHASES]
        for report in reports:
            report.nodeid, report.location = item.nodeid, item.location
            report.has_a_finding = answer["has_a_finding"]
            report.user_properties = list(map(tuple, report.user_properties))
            if isinstance(report.longrepr, list):  # the place and reason of a skip
                report.longrepr = tuple(report.longrepr)
        # The last of them, since a plugin may run a test again or report its parts.
        main = [report for report in reports if report.when != "teardown"][-1]
        if answer["output"]:
            for report in reports[reports.index(main) :]:
                report.sections.append(("Captured stderr of native code", answer["output"]))
        if answer["failure"]:
            _fail(main, answer["failure"])
            main.is_tolerated = answer["is_tolerated"]
        return reports

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._failures_of_ours += report.failed and getattr(report, "has_a_finding", False)
        # A finding that does not fail the gate must not have `-x` leave tests unchecked.
        if getattr(report, "is_tolerated", False) and self._config.option.maxfail:
            self._config.option.maxfail += 1
            if scheduler := self._config.pluginmanager.get_plugin("dsession"):
                scheduler.maxfail += 1

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self) -> bool:
        """The worker times the test. Here, its start-up would count too."""
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if not hasattr(self._config, "workerinput"):
            # A module that cannot be imported counts as a failure too, as does low coverage.
            self._channel.send(is_all_ours=0 < self._failures_of_ours == session.testsfailed)
            if STATUS_FILE in os.environ:
                Path(os.environ[STATUS_FILE]).write_text(str(int(exitstatus)))
        self._channel.hang_up()
        self._channel.receive()  # once the workers have ended, our report files replace theirs


def _has_fixtures(plugin: object) -> bool:
    return any(
        type(each).__name__ == "FixtureFunctionDefinition"  # since pytest 8.4
        or "_pytestfixturefunction" in getattr(each, "__dict__", ())
        for each in getattr(plugin, "__dict__", {}).values()
    )


def _blank_report(item: pytest.Item, phase: Any) -> pytest.TestReport:
    keywords: Any = dict.fromkeys(item.keywords, 1)
    return pytest.TestReport(item.nodeid, item.location, keywords, "passed", None, phase)


def _fail(report: pytest.TestReport, failure: str) -> None:
    if report.failed:
        failure += f"\n\nThe test itself ended with:\n{report.longreprtext}"
    report.outcome, report.longrepr = "failed", failure
    vars(report).pop("wasxfail", None)  # a baseline excuses a fault; `xfail` does not


def _warning(text: str, category: str, file: str, line: int) -> warnings.WarningMessage:
    kind = getattr(builtins, category, None) or type(category, (Warning,), {})
    return warnings.WarningMessage(text, kind, file, line)
