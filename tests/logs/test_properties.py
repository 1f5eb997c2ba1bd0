import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sanitize_runner.logs.reader import TextReader
from sanitize_runner.logs.streams import Router
from sanitize_runner.model.records import Flood, Record
from tests.support import LOGS, parsed
from tests.support.records import read_in_pieces

SMALL = [log.read_bytes() for log in sorted(LOGS.rglob("*.log")) if log.stat().st_size < 6000]
SPOILT = [log for log in SMALL if b"ERROR SUMMARY: 0" not in log or b"Error" in log]
SPOILT = [log for log in SPOILT if b"Launch #" not in log and b"SUMMARY: 0 hazards" not in log]
SMALL.append((LOGS / "missing_sizeof/memcheck-deep.log").read_bytes())
LINES = sorted({line for log in SMALL for line in log.splitlines(keepends=True)})
PREFIXES = st.sampled_from([b"", b"", b"0: ", b"1: ", b"10:11:12 ", b"\xc3\xa9\r\n", b"\x1b[0m"])
seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@seeded
@given(st.sampled_from(SPOILT), st.data())
def test_no_cut_of_a_log_that_is_not_clean_is_clean(log, data):
    start = data.draw(st.one_of(st.just(0), st.integers(0, len(log))))
    end = data.draw(st.one_of(st.just(len(log)), st.integers(start, len(log))))
    assert parsed(log[start:end]).verdict != "clean"


@seeded
@given(st.sampled_from(SMALL), st.integers(1, 3000))
def test_the_read_size_changes_nothing(log, size):
    assert read_in_pieces(log, size) == read_in_pieces(log, len(log))


@seeded
@given(st.lists(st.tuples(PREFIXES, st.sampled_from(LINES)), max_size=30), st.integers(1, 300))
def test_shuffled_lines_parse_alike_at_any_read_size(lines, size):
    log = b"".join(prefix + line for prefix, line in lines)
    assert read_in_pieces(log, size) == read_in_pieces(log, len(log) + 1)
    assert parsed(log).gate in ("fail", "incomplete") or b"COMPUTE-SANITIZER" in log


@pytest.mark.parametrize(
    "log",
    [
        b"========= CUDA-MEMCHECK\n========= Leaked 1 bytes \n=========     Host Frame: f\n",
        b"=========     Saved host backtrace\n=========         Host Frame: m=== \n",
        b"[1,1]:========= Internal error\n1[1,]:========= Internal error\n[1,1]:========= x\n",
        b"========= Warp assert\n=========  at __assert\n=========  Read Thread (1,0,0) at f+0x7\n",
    ],
)
def test_what_fuzzing_found(log):
    assert read_in_pieces(log, 1) == read_in_pieces(log, len(log))
    assert parsed(log).verdict != "clean"


FLOOD = (LOGS / "missing_sizeof/memcheck-deep.log").read_bytes().splitlines(keepends=True)


RECORDS = b"".join(FLOOD).split(b"========= \n")
OF_TWO_SITES = b"========= \n".join(
    record.replace(b"+0x", b"+0x1") if number % 10 > 4 else record
    for number, record in enumerate(RECORDS)
).splitlines(keepends=True)


@seeded
@given(
    st.sampled_from([FLOOD, OF_TWO_SITES]),
    st.sampled_from([b"", b"3: 10:11:%02d "]),
    st.dictionaries(st.integers(0, 400), st.sampled_from([b"", *LINES])),
    st.integers(900, 9000),
)
def test_packing_a_damaged_flood_changes_no_hit(flood, prefix, damage, size):
    lines = (damage.get(number, line) for number, line in enumerate(flood))
    log = b"".join((prefix and prefix % (n % 60)) + line for n, line in enumerate(lines) if line)
    assert _hits(_records(log, size, packs_floods=True)) == _hits(_records(log, size))


@pytest.mark.parametrize("prefix", [b"", b"2026-03-04T10:11:12.1234567Z ", "größe │ ".encode()])
def test_a_flood_of_two_sites_is_packed(prefix):
    log = b"".join(prefix + line for line in OF_TWO_SITES)
    floods = [each for each in _records(log, 3000, packs_floods=True) if isinstance(each, Flood)]
    assert len({message for each in floods for message, _, hits in each.runs if hits[1:]}) == 2


@pytest.mark.parametrize(
    ("second", "is_alike"),
    [
        ("3: 10:59:07 ========= b", True),
        ("4: 10:11:12 ========= b", False),
        ("3: 10:1x:12 ========= b", False),
        ("3: 10:11:12 program output", False),
        ("3: 10:11:12 =", False),
        ("", False),
    ],
)
def test_a_prefix_comes_off_a_chunk_only_if_it_differs_in_nothing_but_its_time(second, is_alike):
    router, first = Router(), "3: 10:11:12 ========= a\n"
    router.route(first, "")
    text = f"{first}{second}\n"
    bare = ("3: 10:11:12 ", "========= a\n========= b\n")
    assert router.split_off_prefix(text) == (bare if is_alike else ("", text))


def _records(log, size, **options):
    reader = TextReader(**options)
    pieces = (log[start : start + size] for start in range(0, len(log), size))
    batches = [batch for piece in pieces for batch in reader.feed(piece)] + reader.finish()
    return [each for batch in batches for each in batch.events if isinstance(each, Record | Flood)]


def _hits(records):
    return [
        (message.problem, message.device_stack, message.host_stack, hit)
        for r in records
        for message, _, hits in (r.runs if isinstance(r, Flood) else [(r.message, "", [r.hit])])
        for hit in hits
    ]
