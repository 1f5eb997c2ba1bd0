"""Work on several things at once."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_TO_WATCH = 0.1
_NEARLY_A_CORE = 60  # percent


def cores() -> int:
    """Those that this job may use."""
    return len(os.sched_getaffinity(0))


def has_an_idle_core() -> bool:
    """Takes a moment, in which it watches them."""
    import psutil

    busy = dict(enumerate(psutil.cpu_percent(_SECONDS_TO_WATCH, percpu=True)))
    return sum(100 - busy.get(core, 100) for core in os.sched_getaffinity(0)) >= _NEARLY_A_CORE


def in_background(work: Callable[[], Result]) -> Future[Result]:
    thread = ThreadPoolExecutor(1)
    future = thread.submit(work)
    thread.shutdown(wait=False)
    return future


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    if jobs == 1 or len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(work, items))
