"""Corrects the shape of a launch."""

from collections.abc import Iterator

from sanitize_runner.diagnosis import tracing
from sanitize_runner.fixes.edits import Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.stretching import rounded_up
from sanitize_runner.replay.events import Allocate, Launch
from sanitize_runner.replay.kernel import MAX_BLOCK
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources import forms


def _launch(mending: Mending) -> Launch | None:
    return call if isinstance(call := mending.case.host.call, Launch) else None


def round_the_grid_up(mending: Mending) -> Iterator[Fix]:
    """Along every side that rounds down."""
    division, host = mending.hypothesis.term("grid"), mending.case.host
    launches = filter(None, [_launch(mending), *host.all(Launch)])
    grids = ([*filter(None, map(tracing.rounds_down, each.grid))] for each in launches)
    sides = map(mending.written, next((each for each in grids if division in each), ()))
    edits = [side.replaced_by(rounded_up(side)) for side in sides if side and side.sign == "/"]
    if edits:
        yield Fix("Round the grid up.", edits)


def skip_if_empty(mending: Mending) -> Iterator[Fix]:
    launch, count = _launch(mending), mending.hypothesis.term("count")
    statement = mending.statement(launch.span) if launch else None
    if statement and count and (name := mending.names(statement.span).of(count)):
        edit = statement.only_if(f"{name} > 0")
        # A count that is 0 in every run was never worked out.
        yield Fix(f"Launch only if `{name} > 0`.", [edit], "/" not in name and count.value is None)


def shrink_the_block(mending: Mending) -> Iterator[Fix]:
    """Only where the grid follows the block's size, so that the launch still covers as much."""
    launch = _launch(mending)
    threads = mending.hypothesis.number("threads")
    if not (launch and threads):
        return
    sides = [each for each in launch.block if (each.value or 0) > 1]
    side = MAX_BLOCK if len(sides) == 1 else 16 if len(sides) == 2 else 8
    origins = list(dict.fromkeys(each.bare for each in sides if (each.value or 0) > side))
    quotients = [term for extent in launch.grid for term in extent.walk() if term.operator == "/"]
    divisors = {each.operands[1].bare for each in quotients}
    sizes = filter(None, (each.region.size for each in mending.case.host.all(Allocate)))
    counts = (each.value for each in launch.arguments if isinstance(each.value, Term))
    of_the_problem = {term for each in (*sizes, *counts) for term in each.walk()}
    # In `(n + threads - 1) / threads`, the first term of the sum is the problem's size too.
    of_the_problem |= {tracing.first_of(each.operands[0]) for each in quotients}
    if origins and all(each in divisors and each not in of_the_problem for each in origins):
        places = [mending.written(each) for each in origins]
        edits = [each.replaced_by(str(side)) if each else None for each in places]
        follows = _goes_by_its_launch(mending, launch, origins)
        yield Fix(f"Make the block {side} wide.", edits, follows)


def _goes_by_its_launch(mending: Mending, launch: Launch, sides: list[Term]) -> bool:
    """The kernel is not written for one block, nor has it the old size as a number of its own."""
    nodes = list(forms.walk(tuple(mending.case.program.functions.get(launch.name, ()))))
    numbers = (each for each in nodes if isinstance(each, forms.Number))
    values = {each.value for each in sides}
    names = {each.name for each in nodes if isinstance(each, forms.Name)}
    is_for_one_block = "threadIdx" in names and "blockIdx" not in names
    is_spelled = any(n.value in values and n.span.text.isdecimal() for n in numbers)
    return not (is_for_one_block or is_spelled)


def opt_in_to_shared_memory(mending: Mending) -> Iterator[Fix]:
    launch = _launch(mending)
    statement = mending.statement(launch.span) if launch else None
    if launch and statement and launch.shared_bytes.span:
        kernel = launch.span.text.partition("<<<")[0].strip()
        limit = "cudaFuncAttributeMaxDynamicSharedMemorySize"
        call = f"cudaFuncSetAttribute({kernel}, {limit}, {launch.shared_bytes.span.text});"
        yield Fix("Opt in to more than 48 KB of shared memory.", [statement.preceded_by(call)])
