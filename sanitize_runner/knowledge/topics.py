"""What each kind of record and each cause means."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from sanitize_runner.knowledge import tables


@dataclass(frozen=True)
class Topic:
    title: str
    meaning: str
    causes: str
    advice: str
    sticky: bool = False


@cache
def topics(group: Literal["kinds", "causes"]) -> dict[str, Topic]:
    return {name: Topic(**row) for name, row in tables.load("topics.toml")[group].items()}
