"""New calls of CUDA, written as the file writes its others."""

import re

from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import HostCall
from sanitize_runner.replay.memory import Region
from sanitize_runner.sources.forms import Span


def checked_like(mending: Mending, model: HostCall, call: str) -> str:
    """As a statement, inside the macro that checks the model call, if that has one."""
    statement = mending.statement(model.span)
    pattern = rf"(\w+ ?\( ?){re.escape(model.span.text)}( ?\));"
    found = re.fullmatch(pattern, statement.span.text) if statement else None
    return f"{found[1]}{call}{found[2]};" if found else f"{call};"


def bytes_of(mending: Mending, region: Region, at: Span) -> str | None:
    return mending.names(at).of(region.size) if region.size else None
