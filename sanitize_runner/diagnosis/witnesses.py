"""What the rest of the program, after the fault too, takes a buffer's size to be."""

from collections.abc import Iterator

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.model.measured import Measured
from sanitize_runner.replay.buffers import Buffers
from sanitize_runner.replay.events import Allocate, Launch, Transfer
from sanitize_runner.replay.footprint import Footprint
from sanitize_runner.replay.host import HostRun
from sanitize_runner.replay.kernel import KernelReplay, KernelRun
from sanitize_runner.replay.linear import solved
from sanitize_runner.replay.memory import Region
from sanitize_runner.replay.terms import Term, Valuation
from sanitize_runner.sources.forms import Span

_MAX_LAUNCHES = 6


def ends_in_other_kernels(case: Case, region: Region, size: int) -> list[int | None]:
    """How far each of their accesses to the buffer reaches."""
    twin = case.whole_twin_of(region)
    if not (twin and twin.region.size):
        return []
    values = solved(twin.region.size, size, Valuation())
    runs = (run for _, run in other_launches(case, twin.region))
    return [Footprint(a, run, values).end for run in runs for a in run.accesses_to(twin.region)]


def other_launches(case: Case, region: Region) -> Iterator[tuple[Launch, KernelRun]]:
    """One of each other kernel that the whole run gives this region of its own."""
    if not case.kernel:
        return
    whole = case.whole_host
    host = HostRun(whole.machine)
    others = (each for each in whole.all(Launch) if each.name != case.kernel.function.name)
    launches = {each.name: each for each in others if each.is_given(region)}
    for launch in list(launches.values())[:_MAX_LAUNCHES]:
        replay = KernelReplay(host, Buffers(host, Measured(), case.lines), None)
        if run := replay.run(launch, None, ""):
            yield launch, run


def counts_of_elements(case: Case) -> set[Span | None]:
    """The definitions of the variables that some call multiplies by a `sizeof`."""
    sizes: list[Term | None] = [each.size for each in case.whole_host.all(Transfer)]
    sizes += (each.region.size for each in case.whole_host.all(Allocate))
    products = (t for each in sizes if each for t in each.walk() if t.operator == "*")
    scaled = (t for t in products if any(o.bare.operator == "sizeof" for o in t.operands))
    return {t.span for each in scaled for t in each.walk() if t.operator == "variable"}
