"""What the findings of one test mean for that test."""

from collections.abc import Callable
from typing import NamedTuple

from sanitize_runner.capture import Capture


class Verdict(NamedTuple):
    #: The diagnosis of those that have no excuse. Empty if there are none.
    failure: str = ""
    fails_the_gate: bool = False


#: Is given the capture of one test, while the suite is still running.
Judge = Callable[[Capture], Verdict]
