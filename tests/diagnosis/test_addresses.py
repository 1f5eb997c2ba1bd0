"""What an address says with no source at hand."""

import pytest

from sanitize_runner.model.measured import Measured, MeasuredBuffer
from tests.diagnosis.scene import explanations
from tests.support import BASE, bad_access, marked, numbers_in, parsed, whole_log

GIB = 1 << 30


def diagnosis(record):
    (finding,) = parsed(whole_log(record)).findings
    return finding.diagnosis


@pytest.mark.parametrize(
    ("offset", "buffer", "size", "cause"),
    [
        (-6 * GIB, 12 * GIB, 4, "index-overflow"),
        (-3 * GIB // 2, 3 * GIB, 16, "index-overflow"),  # a vector of bytes
        (-3 * GIB // 2, 2 * GIB, 16, "before-start"),
        (-4, 20 * GIB, 4, "before-start"),
    ],
)
def test_an_index_has_wrapped_if_it_would_lie_inside(offset, buffer, size, cause):
    assert diagnosis(bad_access(offset=offset, buffer=buffer, size=size)).cause == cause


@pytest.mark.parametrize(
    ("address", "cause"), [(0x3FE6A09E667F3BCD, "wild-pointer"), (BASE + 5, "misaligned")]
)
def test_garbage_is_only_misaligned_by_chance(address, cause):
    record = marked(f"""
Invalid __global__ read of size 8 bytes
    at walk(Cell *)+0x210 in walk.cu:73
    by thread (12,0,0) in block (4,0,0)
    Address {address:#x} is misaligned
""")
    assert diagnosis(record).cause == cause


def test_an_access_inside_a_buffer_is_no_sure_overrun_of_it():
    assert diagnosis(bad_access(offset=16, buffer=400)).confidence == "possible"


def test_an_access_across_the_end_gives_its_width_and_its_overhang():
    evidence = diagnosis(bad_access(offset=32, buffer=36, size=16)).evidence
    assert numbers_in(evidence[1]) == [16, 12]


def test_a_pointer_that_went_through_32_bits():
    measured = Measured(buffers=(MeasuredBuffer(BASE, 400, "device", ()),))
    (explanation,) = explanations(whole_log(bad_access(address=BASE % 2**32 + 8)), measured)
    assert explanation.hypotheses[0].reason == "truncated-pointer"
