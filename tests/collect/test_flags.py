"""What each tool is told, by what its version and the GPU can do."""

import os

import pytest

import sanitize_runner
from sanitize_runner import Settings
from sanitize_runner.collect.sanitizer_flags import further_flags
from sanitize_runner.knowledge.strictness import weaker_option
from sanitize_runner.toolchain.sanitizer import find_sanitizer
from tests.support import reasons
from tests.support.gpus import B200, H100, plug_in


def options(sanitizer, *flags, **settings):
    """The report, and each tool's coverage."""
    given = dict(sanitizer=sanitizer.path, tool=["all"], assume_kernels=True, sanitizer_flag=flags)
    report = sanitize_runner.run("true", Settings(**given, **settings))
    assert reasons(report) == []
    return report, {run.tool: run.coverage.options for run in report.runs}


def test_newer_checks_are_on_where_they_exist(sanitizer):
    _, new = options(sanitizer.acts_as("13.5"))
    assert new["memcheck"]["check-tensor-ops"] == "yes"
    assert new["initcheck"]["initcheck-address-space"] == "all"
    assert new["racecheck"]["racecheck-deadlock-timeout"] == "60000"
    workers = min(16, len(os.sched_getaffinity(0)))
    assert f"--racecheck-num-workers {workers} " in sanitizer.calls[1]
    _, old = options(sanitizer.acts_as("11.8"))
    assert old["racecheck"] == old["initcheck"] == old["synccheck"]


@pytest.mark.parametrize(("gpu", "is_on"), [(H100, True), (B200, False)])
def test_tensor_copies_are_not_checked_where_that_raises_false_alarms(
    sanitizer, monkeypatch, gpu, is_on
):
    plug_in(monkeypatch, gpu)
    assert ("check-tensor-ops" in options(sanitizer.acts_as("13.5"))[1]["memcheck"]) == is_on


def test_the_users_choice_of_address_space_stands(sanitizer):
    tool = find_sanitizer(sanitizer.acts_as("13.5").path)
    assert list(further_flags("initcheck", tool, tool.read_flags(["--check-optix"]))) == []
    report, _ = options(sanitizer, "--initcheck-address-space=shared")
    assert report.runs[2].filtered


@pytest.mark.parametrize(
    ("kind", "added"),
    [
        ("invalid-access", {"check-tensor-ops": "yes"}),
        ("uninitialized-read", {"initcheck-address-space": "all"}),
        ("barrier-error", {"racecheck-deadlock-timeout": "60000"}),
    ],
)
def test_a_newer_check_can_prove_an_older_finding_fixed_but_not_the_reverse(kind, added):
    assert weaker_option(kind, {}, added) is None
    assert weaker_option(kind, added, {}) in added


def test_the_deadlock_timeout_has_no_bearing_on_races():
    assert weaker_option("race", {"racecheck-deadlock-timeout": "60000"}, {}) is None


@pytest.mark.parametrize(
    ("version", "can_filter"), [("11.8", False), ("13.0", False), ("13.5", True)]
)
def test_initcheck_is_filtered_only_where_it_follows_the_other_kernels(
    sanitizer, version, can_filter
):
    report, _ = options(sanitizer.acts_as(version), "--launch-skip=2", kernel=["scale"])
    expected = [True, True, can_filter, True]
    assert ["kns=scale" in call for call in sanitizer.calls] == expected
    assert ["--launch-skip" in call for call in sanitizer.calls] == expected
    assert [run.filtered for run in report.runs] == expected
    assert any("initcheck checked every launch" in note for note in report.notes) != can_filter
