from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sanitize_runner.formats.pictures import WIDTH, buffer, pointer, threads
from sanitize_runner.model.findings import Accesses, BlockHits
from tests.support import recorded


def drawn(offsets, *, buffer_size, size=4, **more):
    known = {"lowest_offset": min(offsets), "highest_offset": max(offsets), **more}
    return buffer.draw(
        Accesses(first_address="0x0", size=size, buffer_size=buffer_size, offsets=offsets, **known)
    )


def test_an_off_by_one_is_one_cell_against_the_end_of_even_a_huge_buffer():
    picture = drawn([1 << 34], buffer_size=1 << 34)
    (mark,) = picture.marks
    assert mark.x == pytest.approx(picture.buffer.end, abs=1)
    assert mark.width > 10
    assert len(picture.cuts) == 1
    assert "Not to scale" in picture.caption


def test_a_missing_guard_is_one_long_bar_drawn_to_scale():
    picture = drawn(range(40, 440, 4), buffer_size=40)
    (mark,) = picture.marks
    assert mark.width / picture.buffer.width == pytest.approx(10, rel=0.01)
    assert picture.cuts == []


@pytest.mark.parametrize(("count", "step"), [(8, 16), (128, 8), (128, 4096)])
def test_a_stride_is_a_comb(count, step):
    picture = drawn(range(4000, 4000 + count * step, step), buffer_size=4000, thread_step=step)
    assert len(picture.marks) >= 8
    assert all(right.x - left.end >= 1.9 for left, right in pairwise(picture.marks))
    assert f"{step:,} bytes apart" in picture.caption


def test_an_access_before_the_start_stands_left_of_the_buffer():
    picture = drawn([-8], buffer_size=400)
    assert picture.marks[0].end < picture.buffer.x
    assert "8 bytes before the buffer" in picture.caption


def test_the_reach_goes_on_where_the_sample_ends():
    assert not drawn([40, 44], buffer_size=40).is_sample
    picture = drawn([40, 44], buffer_size=40, highest_offset=400)
    assert picture.is_sample
    assert picture.reach.end == WIDTH


@given(
    offsets=st.lists(st.integers(-(2**48), 2**48) | st.integers(-99, 999), min_size=1, max_size=20),
    buffer_size=st.integers(0, 2**40) | st.integers(0, 999),
    size=st.sampled_from([None, 1, 4, 16, 4096]),
)
def test_buffer_and_accesses_are_always_visible(offsets, buffer_size, size):
    picture = drawn(offsets, buffer_size=buffer_size, size=size)
    for span in (picture.buffer, picture.reach, *picture.marks):
        assert 0 <= span.x < span.end <= WIDTH + 0.1
        assert span.width >= 2
    assert len(picture.cell_edges) <= WIDTH / 4


@pytest.mark.parametrize(
    ("program", "region"),
    [
        ("null_pointer", "null"),
        ("host_heap_pointer", "host memory"),
        ("use_after_free", "freed buffer"),
    ],
)
def test_a_wild_pointer_is_not_drawn_against_a_buffer(program, region):
    findings = recorded(f"{program}/memcheck-deep.log").findings
    (finding,) = (each for each in findings if each.accesses)
    assert buffer.draw(finding.accesses) is None
    finding.diagnosis.confidence = "likely"
    assert pointer.draw(finding).region == region
    finding.diagnosis.confidence = "possible"
    assert pointer.draw(finding).region == f"{region}?"


def hits(*indices, block=0):
    return BlockHits(block=(block, 0, 0), threads=[(*index, 0, 0)[:3] for index in indices])


def test_threads_stand_in_rows_of_32():
    picture = threads.draw([hits((30,), (31,), (32,), (40,))], is_sample=False)
    assert picture.blocks == [("block 0", [("0", [(30, 2)]), ("32", [(0, 1), (8, 1)])])]


def test_each_y_has_a_row_of_its_own():
    picture = threads.draw([hits((1, 0), (1, 1), (2, 0))], is_sample=False)
    assert picture.blocks[0].rows == [("0,0,0", [(1, 2)]), ("0,1,0", [(1, 1)])]


def test_the_caption_owns_up_to_what_is_left_out():
    picture = threads.draw([hits((0,), block=n) for n in range(100)], is_sample=True)
    assert f"100 threads in 100 blocks, of which {len(picture.blocks)} are drawn" in picture.caption
    assert "Others may have" in picture.caption


def test_one_thread_needs_no_picture():
    assert threads.draw([hits((7,))], is_sample=False) is None
