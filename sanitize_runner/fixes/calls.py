"""The host's calls of CUDA: which use a buffer, and how a new one is written beside them."""

import re

from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import HostCall
from sanitize_runner.replay.memory import Region


def calls_with(mending: Mending, region: Region) -> list[HostCall]:
    """Of the whole run, which the region must be of."""
    return [each for each in mending.case.whole_host.all(HostCall) if each.is_given(region)]


def call_that_frees(space: str) -> str:
    return "cudaFreeHost" if space == "pinned" else "cudaFree"


def checked_like(mending: Mending, model: HostCall, call: str) -> str:
    """As a statement, inside the macro that checks the model call, if that has one."""
    statement = mending.statement(model.span)
    pattern = rf"(\w+ ?\( ?){re.escape(model.span.text)}( ?\));"
    found = re.fullmatch(pattern, statement.span.text) if statement else None
    return f"{found[1]}{call}{found[2]};" if found else f"{call};"
