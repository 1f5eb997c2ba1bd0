"""What the driver's Xid numbers mean."""

from functools import cache
from typing import NamedTuple

from sanitize_runner.knowledge import tables


class Xid(NamedTuple):
    title: str
    meaning: str
    advice: str
    #: As a rule it follows another Xid, or is a further line of one.
    is_echo: bool = False


_UNKNOWN = Xid(
    "GPU error",
    "The driver logged an error that we have no explanation for.",
    "Look the number up in NVIDIA's Xid catalogue, and collect `nvidia-bug-report.sh`.",
)


def xid(number: int) -> Xid:
    return _all().get(number, _UNKNOWN)


@cache
def _all() -> dict[int, Xid]:
    rows = tables.load("xids.toml")["xid"]
    return {
        number: Xid(**row)
        for numbers, row in ((r.pop("numbers"), r) for r in rows)
        for number in numbers
    }
