"""Drops what a further tool only says again of the first tool's faults."""

from collections.abc import Iterable

from sanitize_runner.aggregate.overruns import alarms_among
from sanitize_runner.aggregate.sites import Site
from sanitize_runner.capture import Observation


def echoes_in(later: Observation, firsts: Iterable[Observation]) -> set[Site]:
    if later.runs[0].purpose == "bounds":
        return set(later.sites.all()) - set(alarms_among(later.sites).overruns)
    build = later.runs[0].build
    known: dict[object, list[Site]] = {}
    for site in (s for first in firsts if first.runs[0].build == build for s in first.sites.all()):
        known.setdefault(_place(site), []).append(site)
    return {
        site
        for site in later.sites.all()
        if any(_echoes(site, first) for first in known.get(_place(site), ()))
    }


def _place(site: Site) -> object:
    """The instruction and its callers. Other tools put frames of their own on the host's stack."""
    message = site.message
    return message.device_stack, tuple(frame for frame in message.host_stack if frame.line)


def _echoes(later: Site, first: Site) -> bool:
    ours, theirs = later.message, first.message
    if ours.kind != "uninitialized-read":
        return (ours.kind, ours.api, ours.code) == (theirs.kind, theirs.api, theirs.code)
    # initcheck takes a read out of bounds for a read of junk.
    is_bad_read = theirs.kind == "invalid-access" and theirs.access == "read"
    return is_bad_read and _has_no_other_threads(later, first)


def _has_no_other_threads(later: Site, first: Site) -> bool:
    ours, theirs = later.evidence, first.evidence
    if theirs.count > len(theirs.hits):  # only a sample of them is kept
        return ours.count <= theirs.count
    return {hit[:2] for hit in ours.hits} <= {hit[:2] for hit in theirs.hits}
