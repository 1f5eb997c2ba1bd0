"""Which faults of a bounds-checked build to believe."""

from itertools import takewhile
from typing import NamedTuple

from sanitize_runner.aggregate.sites import Site, Sites


class Alarms(NamedTuple):
    #: Into another live buffer, which only such a build can see.
    overruns: list[Site]
    #: The plain build would have shown any other fault, so it is a false alarm. That ends its
    #: kernel, and later ones may go wrong for what it left undone.
    doubtful: list[Site]


def alarms_among(sites: Sites) -> Alarms:
    faults = [site for site in sites.all() if site.message.is_fatal]
    overruns = list(takewhile(_lands_in_a_buffer, faults))
    return Alarms(overruns, faults[len(overruns) :])


def _lands_in_a_buffer(site: Site) -> bool:
    reaches = site.evidence.reaches.items()
    return (site.message.space, site.message.flaw) == ("global", "out-of-bounds") and any(
        buffer and buffer.base <= reach.lowest < buffer.base + buffer.size
        for buffer, reach in reaches
    )
