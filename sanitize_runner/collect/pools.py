"""Turns off the memory pools that hide overruns, and notices where that fails or does harm."""

import os
import re
from collections.abc import Mapping, Sequence

from sanitize_runner.aggregate.sites import Sites, error_of
from sanitize_runner.capture import Pools
from sanitize_runner.collect.python_guest import Guest
from sanitize_runner.guest import signs
from sanitize_runner.knowledge.pools import CAPTURE_ERRORS, FRAMEWORKS, POOL_SWITCHES, SWITCHES
from sanitize_runner.model.names import base_name
from sanitize_runner.model.recording import Process


def pool_switches(*, keep_allocator: bool) -> dict[str, str]:
    """A variable that the user has set is left as it is."""
    unset = {name: off for name, off in POOL_SWITCHES.items() if name not in os.environ}
    return {} if keep_allocator else unset


def pools_in_use(
    guest: Guest, switches: Mapping[str, str], processes: Sequence[Process], *, links_torch: bool
) -> Pools:
    """`processes` are those that the recorder saw use CUDA."""
    variables = {**os.environ, **switches}
    off = guest.subjects_of(signs.POOL_OFF) - guest.subjects_of(signs.POOL_ON)
    off |= {module for module, switch in SWITCHES.items() if switch in variables.items()}
    used = guest.subjects_of(signs.IMPORTED) | ({"torch"} if links_torch else set())
    entered = guest.subjects_of(signs.ENTERED)
    launchers = (each for each in processes if each.launch_counts or each.blindness)
    pythons = {str(each.pid) for each in launchers if base_name(each.program).startswith("python")}
    return Pools(
        off=tuple(name for module, name in FRAMEWORKS.items() if module in used & off),
        left_on=tuple(name for module, name in FRAMEWORKS.items() if module in used - off),
        may_be_others=bool(pythons - entered) if processes else not entered,
        are_graphs_off=bool(guest.subjects_of(signs.GRAPHS_OFF)),
    )


def allocated_during_graph_capture(sites: Sites) -> bool:
    return any(
        (error := error_of(site.message))
        and error.name in CAPTURE_ERRORS
        and re.search("Malloc|Alloc|Free", site.message.api or "")
        for site in sites.all()
    )
