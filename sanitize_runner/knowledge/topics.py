"""What each kind of record and each cause means."""

from functools import cache
from typing import Literal, NamedTuple

from sanitize_runner.knowledge import tables


class Topic(NamedTuple):
    title: str
    meaning: str
    causes: str
    advice: str
    sticky: bool = False


def topic(group: Literal["kinds", "causes"], name: str) -> Topic:
    """A report of a later release may hold a name that this one lacks."""
    unknown = Topic(name, "A later release reported this.", "", "Upgrade sanitize-runner.")
    return topics(group).get(name, unknown)


@cache
def topics(group: Literal["kinds", "causes"]) -> dict[str, Topic]:
    return {name: Topic(**row) for name, row in tables.load("topics.toml")[group].items()}
