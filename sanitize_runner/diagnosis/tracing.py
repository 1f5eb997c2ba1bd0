"""Follows a value back to the line that a maintainer would edit."""

from collections.abc import Iterable

from sanitize_runner.replay.events import Allocate, HostCall
from sanitize_runner.replay.host import HostRun
from sanitize_runner.replay.memory import Region
from sanitize_runner.replay.terms import LABELS, Term, Valuation
from sanitize_runner.sources.forms import Span
from sanitize_runner.sources.program import Program


def sizeofs_in(term: Term) -> list[Term]:
    """Those that the user wrote, or that a container stands for, and that multiply the term."""
    if term.operator == "sizeof":
        return [term]
    if term.operator not in ("*", "+", "cast", *LABELS):
        return []
    return list(dict.fromkeys(s for each in dict.fromkeys(term.operands) for s in sizeofs_in(each)))


def is_traced(term: Term) -> bool:
    """Whether a `sizeof` would have shown: no unread function's result scales it."""
    unknowns = (each for each in term.walk() if each.operator == "unknown")
    return term.bare.operator != "unknown" or not any("size" in u.name.lower() for u in unknowns)


def made_at(
    term: Term, start: Span | None, program: Program, trusted: Iterable[Term]
) -> Span | None:
    """Down through parameters and local names, but not into a value that is right elsewhere."""
    shared = {each for root in trusted for each in root.walk()}
    at, is_scaled = start, False
    while term not in shared and term.operands:
        if term.operator in LABELS and term.span:
            is_local = program.function_at(term.span.source, term.span.line) is not None
            is_a_copy = term.operands[0].operator == "parameter"  # as a constructor's field is
            if term.operator == "variable" and not is_a_copy and (is_scaled or not is_local):
                break
            at = term.span
        elif term.operator == "*" and term.operands[1].bare.operator == "sizeof":
            is_scaled = True
        elif term.operator == "*" and term.operands[0].bare.operator == "sizeof":
            term, is_scaled = term.operands[1], True
            continue
        elif term.operator != "cast":
            break
        term = term.operands[0]
    return at


def other_sizes(host: HostRun, region: Region) -> list[Term]:
    sizes = (each.region.size for each in host.all(Allocate) if each.region is not region)
    return list(filter(None, sizes))


def argument_at(passed: Term) -> Span | None:
    """The launch's argument; or that of its wrapper, which only hands it on under the same name."""
    at, term = passed.span, passed
    while term.operands and (term.operator in LABELS or term.operator == "cast"):
        is_a_field = term.name == passed.name.rpartition(".")[2] != passed.name
        if term.operator == "variable" and is_a_field:
            is_a_copy = term.operands[0].operator == "parameter"  # of a constructor's
            return outermost_argument(term.operands[0]) if is_a_copy else term.span
        if term.operator == "variable" or (
            term.operator == "parameter" and term.name != passed.name
        ):
            break
        at, term = term.span or at, term.operands[0]
    return at


def defined_at(passed: Term) -> Span | None:
    """The variable that the launch is given, or else the launch's own expression."""
    term = passed.operands[0] if passed.operands else passed
    while term.operator in ("parameter", "cast") and term.span == passed.span:
        term = term.operands[0]
    return term.span if term.operator == "variable" else passed.span


def outermost_argument(passed: Term) -> Span | None:
    """Through all the wrappers that only hand it on, under whatever name."""
    at, term = passed.span, passed
    while term.operands and term.operator in ("passed", "parameter", "cast"):
        at, term = term.span or at, term.operands[0]
    return at


def telling_span(call: HostCall, host: HostRun) -> Span:
    """The call; or, in a helper that does the same for other buffers, the call of that."""
    alike = [each for each in host.all(type(call)) if each is not call and each.span == call.span]
    *callers, _ = call.context.stack
    own = (s for s in reversed(callers) if not any(s in each.context.stack for each in alike))
    return next(own, call.span) if alike else call.span


def is_quotient(term: Term | None) -> bool:
    return term is not None and any(each.operator in ("/", ">>") for each in term.walk())


def subtracts(term: Term) -> bool:
    """In the user's own code."""
    return any(each.operator == "-" and each.span for each in term.walk())


def divisor_of(term: Term, values: Valuation) -> int | None:
    by = values(term.operands[1]) if term.operator in ("/", ">>") else None
    return 1 << by if by and term.operator == ">>" and 0 < by < 64 else by


def scaled_twice(offset: Term) -> Term | None:
    """An index that is in bytes already, though its pointer steps by whole elements."""
    for step in (each for each in offset.walk() if each.operator == "*" and not each.span):
        index, element = step.operands
        is_wide = element.operator == "sizeof" and element.value != 1
        is_a_product = index.bare.operator in ("*", "sizeof")
        if is_wide and is_a_product and any(s.value == element.value for s in sizeofs_in(index)):
            return index
    return None


def first_of(term: Term) -> Term:
    """The `n` of `n + size - 1`."""
    term = term.bare
    return first_of(term.operands[0]) if term.operator in ("+", "-") else term


def rounds_down(term: Term) -> Term | None:
    """The division, if the term is `n / size` with nothing added to round it up."""
    division = term.bare
    if division.operator != "/":
        return None
    dividend = division.operands[0]
    while dividend.operator == "cast":
        dividend = dividend.operands[0]
    return None if dividend.operator in ("+", "-") else division
