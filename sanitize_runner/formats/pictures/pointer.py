"""A wild pointer: an access that belongs to no live buffer, drawn apart from all of them."""

from typing import NamedTuple

from sanitize_runner.model.findings import Finding
from sanitize_runner.model.vocabulary import Cause

# What lies at the address, how far into that the mark goes (in pixels), and the caption.
_REGIONS: dict[Cause, tuple[str, int, str]] = {
    "null-pointer": ("null", 0, "The address counts from zero, not from any buffer."),
    "host-pointer": ("host memory", 60, "The address is in none of the GPU's buffers."),
    "use-after-free": ("freed buffer", 60, "The buffer that was at this address is gone."),
}


class Picture(NamedTuple):
    label: str
    region: str
    mark: int
    caption: str


def draw(finding: Finding) -> Picture | None:
    accesses, region = finding.accesses, _REGIONS.get(finding.diagnosis.cause)
    if not accesses or not region:
        return None
    return Picture(f"{accesses.access or 'access'} at {accesses.first_address}", *region)
