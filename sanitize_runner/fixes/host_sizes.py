"""What the host's copies, after the fault too, take the overrun buffer's size to be."""

from collections.abc import Iterable

from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import Transfer
from sanitize_runner.replay.terms import Term, Valuation


def _copies(mending: Mending) -> list[Transfer]:
    twin = mending.case.whole_twin_of(mending.overrun.match.region)
    transfers = mending.case.whole_host.all(Transfer) if twin else []
    return [each for each in transfers if twin and each.source and twin.region in each.regions]


def _largest(mending: Mending, sizes: Iterable[Term | None]) -> int:
    """The whole run has terms of its own, but a variable is made at the same place in both runs."""

    def variables(terms: Iterable[Term | None]) -> list[Term]:
        parts = (part for term in terms if term for part in term.walk())
        return [t for t in parts if t.operator in ("variable", "unknown") and t.span and t.name]

    run, sizes = mending.overrun.run, list(sizes)
    seen = variables((*run.arguments, *run.grid_size, mending.overrun.size_term))
    known = {(each.span, each.name): mending.values(each) for each in seen}
    pins = {t: n for t in variables(sizes) if (n := known.get((t.span, t.name))) is not None}
    return max((Valuation(pins)(each) or 0 for each in sizes), default=0)


def is_copied_beyond(mending: Mending) -> bool:
    size = mending.overrun.size
    return size is not None and _largest(mending, (each.size for each in _copies(mending))) > size


def is_copied_as_it_is(mending: Mending) -> bool:
    twin = mending.case.whole_twin_of(mending.overrun.match.region)
    size, sums = twin and twin.region.size, mending.case.whole_host.machine.sums
    return any(size and each.size and sums(each.size) == sums(size) for each in _copies(mending))


def room_for_results(mending: Mending) -> int:
    """The bytes of the host's array that it is fetched into, unless that serves other buffers."""
    own = _copies(mending)
    others = (each for each in mending.case.whole_host.all(Transfer) if each not in own)
    shared = {region for each in others for region in each.regions}
    arrays = {each.destination.region for each in own} - shared
    return _largest(mending, (each.size for each in arrays if each.space != "device"))
