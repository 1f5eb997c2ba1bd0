"""Jobs that start together on a cold cache."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sanitize_runner.collect import self_test
from sanitize_runner.process.stop import Stop
from sanitize_runner.process.turns import first_or_after
from sanitize_runner.toolchain.sanitizer import find_sanitizer
from tests.support.gpus import H100, plug_in


@pytest.fixture
def answers(sanitizer, monkeypatch):
    plug_in(monkeypatch, H100)

    def of(jobs):
        tool = find_sanitizer(sanitizer.path)
        with ThreadPoolExecutor(jobs) as pool:
            gaps = pool.map(lambda _: self_test.run_once(tool, "memcheck", Stop()), range(jobs))
            return [gap and gap.reason for gap in gaps]

    return of


def test_one_self_test_serves_all(sanitizer, answers):
    assert answers(12) == [None] * 12
    assert len(sanitizer.all_calls) == 1


def test_nobody_is_let_through_by_waiting_for_a_test_that_failed(sanitizer, answers):
    sanitizer.acts_as("13.0", sees=False)
    assert answers(4) == ["blind-sanitizer"] * 4


def test_a_cache_that_cannot_be_written_only_costs_time(sanitizer, answers, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    assert (answers(2), len(sanitizer.all_calls)) == ([None, None], 2)


def test_the_time_limit_ends_the_wait():
    stop = Stop(0.1)
    with first_or_after(Path("lock"), Stop()), first_or_after(Path("lock"), stop):
        assert stop.reason == "timeout"
