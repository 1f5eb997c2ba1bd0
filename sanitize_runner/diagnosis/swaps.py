"""Explanations in which two values of the launch have changed places, or one stands for another."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import combinations

from sanitize_runner.diagnosis import tracing
from sanitize_runner.diagnosis.explanation import Code, Hypothesis, suppose
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.replay.events import Access, Allocate, Free, HostCall, Transfer
from sanitize_runner.replay.footprint import Footprint
from sanitize_runner.replay.matching import size_of
from sanitize_runner.replay.memory import Handover, Region
from sanitize_runner.replay.terms import Term

_MAX_SWAPPED = 10


def counts(overrun: Overrun) -> Iterator[Hypothesis]:
    values, used = overrun.match.values, overrun.match.access.inputs
    known = [each for each in overrun.run.arguments if values(each)]
    known = sorted(known, key=lambda each: each not in used)[:_MAX_SWAPPED]
    for first, second in combinations(known, 2) if (overrun.excess or 0) > 0 else ():
        pins = {first: values(second) or 0, second: values(first) or 0}
        if first not in used or _is_named_as(first, first) or _is_named_as(second, second):
            continue
        if not overrun.would_be_filled(pins):
            continue
        after = overrun.peers_supposing(pins)
        if any(peer.overruns for peer in after):
            continue
        is_named_crosswise = _is_named_as(first, second) or _is_named_as(second, first)
        is_clear = (
            is_named_crosswise
            or any(peer.overruns for peer in overrun.peers)
            or any(
                now.footprint.fills(now.size) and not was.footprint.fills(was.size)
                for was, now in zip(overrun.peers, after, strict=True)
            )
            or (_sizes_the_grid(overrun, second) and not overrun.is_launched_for(first))
        )
        # The threads that round the grid up would account for all of it.
        is_clear &= (overrun.excess or 0) > overrun.footprint.spare_bytes
        # A grid that is cut to the same values shows that the launcher was given them like that.
        is_inherited = overrun.is_launched_for(first) and overrun.is_launched_for(second)
        is_inherited &= not is_named_crosswise
        place = tracing.outermost_argument if is_inherited else tracing.argument_at
        # Where the grid and the guard agree, a short allocation is the plainer explanation.
        is_meant = not is_clear and overrun.is_launched_for(first)
        doubt = 30 if overrun.host_data.is_as_long else 40
        yield suppose(
            "swapped-arguments",
            overrun.confidence(is_clear),
            place(first),
            first_at=place(first),
            second_at=place(second),
            first=first,
            second=second,
            first_value=values(first),
            second_value=values(second),
        ).backed_by(-doubt if is_meant else 0)


def grid_sides(overrun: Overrun) -> Iterator[Hypothesis]:
    """With as many blocks across as there are down, and the other way round, all would fit."""
    across, down = overrun.run.grid_size[:2]
    x, y = overrun.match.values(across), overrun.match.values(down)
    if not (x and y and x != y and across.span and down.span and (overrun.excess or 0) > 0):
        return
    if any(_has_a_block(each.test) for each in overrun.footprint.bounds):
        return  # then it is the guard's limit that is too high, whatever the grid
    pins = {across: y, down: x}
    after = overrun.peers_supposing(pins)
    tiled = (p.footprint.access.pointer for p in after)
    filled = {p.footprint.access.pointer.region for p in after if p.footprint.fills(p.size)}
    suits_all = all(each.region in filled for each in tiled if _has_a_block(each.offset))
    if suits_all and overrun.supposing(pins).fills(overrun.size):
        places = {"first_at": across.span, "second_at": down.span}
        yield suppose("swapped-grid", overrun.confidence(), across.span, x=x, y=y, **places)


def buffers(overrun: Overrun) -> Iterator[Hypothesis]:
    """Each of two buffers has just the size that the kernel takes the other to have."""
    mine, region = _passed_as(overrun.match.access), overrun.match.region

    @cache
    def needs(buffer: Region) -> int:
        alike = overrun.run.accesses_to(buffer)
        ends = [Footprint(each, overrun.run, overrun.match.values).end for each in alike]
        return 0 if None in ends else max(each or 0 for each in ends)

    # One element more or less has plainer explanations.
    is_far_off = (overrun.excess or 0) > overrun.footprint.item
    for footprint, size in overrun.peers if is_far_off else ():
        theirs, other = _passed_as(footprint.access), footprint.access.pointer.region
        is_alike = other.element.name == region.element.name
        if not (mine and theirs and is_alike and needs(region) == size):
            continue
        names = {"first": Code(mine.name), "second": Code(theirs.name)}
        places = {"first_at": mine.span, "second_at": theirs.span}
        if needs(other) == overrun.size:
            yield suppose("swapped-buffers", overrun.confidence(), mine.span, **names, **places)
        elif overrun.host_data.is_as_long and _is_a_table(overrun, other):
            yield suppose("swapped-table", "possible", mine.span, **names, **places)


def other_buffer(overrun: Overrun) -> Iterator[Hypothesis]:
    """A buffer of the very size that the kernel needs is fetched, but no kernel ever gets it."""
    mine = _passed_as(overrun.match.access)
    if not mine or (overrun.excess or 0) <= overrun.footprint.item:
        return
    whole = overrun.case.whole_host
    fetched = {each.source.region for each in whole.all(Transfer) if each.source}
    users = [
        each for each in whole.all(HostCall) if not isinstance(each, Allocate | Transfer | Free)
    ]
    for made in overrun.case.host.all(Allocate):
        region, twin = made.region, whole.twin_of(made)
        is_idle = (
            twin and twin.region in fetched and not any(u.is_given(twin.region) for u in users)
        )
        is_alike = region.element.name == overrun.match.region.element.name
        is_alike &= region.space == overrun.match.region.space
        size = size_of(region, overrun.run, overrun.match.values)
        if is_idle and is_alike and overrun.footprint.fills(size):
            name = Code(overrun.case.host.name_of(region))
            yield suppose("other-buffer", overrun.confidence(), mine.span, other=name)
            return


def _is_a_table(overrun: Overrun, buffer: Region) -> bool:
    """It is only looked up by data, so no replay tells how much room it needs."""
    uses = overrun.run.accesses_to(buffer)
    return all(each.kind == "read" and each.pointer.offset.loads for each in uses)


def _passed_as(access: Access) -> Handover | None:
    """Only a parameter of its own, and not a field of one."""
    return next((h for h in access.pointer.trail if h.kind == "passed" and "." not in h.name), None)


def _is_named_as(argument: Term, parameter: Term) -> bool:
    """Whether the host's own name for the one is the kernel's name for the other."""
    at = tracing.argument_at(argument)
    words = re.findall(r"\w+", at.text if at else "")
    return words[-1:] == [parameter.name.rpartition(".")[2]]


def _sizes_the_grid(overrun: Overrun, argument: Term) -> bool:
    """The grid is cut to it, although the kernel never tests a thread's index against it."""
    tested = (b.limit.inputs for b in overrun.footprint.bounds if _has_a_block(b.test))
    in_the_grid = any(t is argument.bare for each in overrun.run.grid_size for t in each.walk())
    return in_the_grid and not any(argument in each for each in tested)


def _has_a_block(term: Term) -> bool:
    return any(each.operator == "block" for each in term.inputs)
