"""Corrects the shape of a launch."""

from collections.abc import Iterator

from sanitize_runner.diagnosis import tracing
from sanitize_runner.fixes.edits import Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.sizes import rounded_up
from sanitize_runner.replay.events import Launch

_MAX_BLOCK = 1024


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
        yield Fix(f"Launch only if `{name} > 0`.", [statement.only_if(f"{name} > 0")])


def shrink_the_block(mending: Mending) -> Iterator[Fix]:
    """Only where the grid follows the block's size, so that the launch still covers as much."""
    launch = _launch(mending)
    threads = mending.hypothesis.number("threads")
    if not (launch and threads):
        return
    sides = [each for each in launch.block if (each.value or 0) > 1]
    side = _MAX_BLOCK if len(sides) == 1 else 16 if len(sides) == 2 else 8
    origins = list(dict.fromkeys(each.bare for each in sides if (each.value or 0) > side))
    in_the_grid = {term for extent in launch.grid for term in extent.walk()}
    if origins and all(each in in_the_grid for each in origins):
        places = [mending.written(each) for each in origins]
        edits = [each.replaced_by(str(side)) if each else None for each in places]
        yield Fix(f"Make the block {side} wide.", edits)


def opt_in_to_shared_memory(mending: Mending) -> Iterator[Fix]:
    launch = _launch(mending)
    statement = mending.statement(launch.span) if launch else None
    if launch and statement and launch.shared_bytes.span:
        kernel = launch.span.text.partition("<<<")[0].strip()
        limit = "cudaFuncAttributeMaxDynamicSharedMemorySize"
        call = f"cudaFuncSetAttribute({kernel}, {limit}, {launch.shared_bytes.span.text});"
        yield Fix("Opt in to more than 48 KB of shared memory.", [statement.preceded_by(call)])
