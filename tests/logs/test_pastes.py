"""What people paste when they have no sanitizer log."""

import pytest

from sanitize_runner.logs.reader import TextReader
from sanitize_runner.model import records
from tests.support import bad_access, parsed, reasons, whole_log
from tests.support.records import records_in

LIVE_GDB = """\
CUDA Exception: Warp Illegal Address
The exception was triggered at PC 0x7fffb125a6d0 (deposit.cu:142)

Thread 1 "plume" received signal CUDA_EXCEPTION_14, Warp Illegal Address.
[Switching focus to CUDA kernel 0, grid 58, block (12,0,0), thread (33,0,0), device 0, sm 4]
0x00007fffb125a6f0 in deposit<<<(64,1,1),(128,1,1)>>> (rho=0x7fff9a000000,
    n=8000) at /srv/deposit.cu:143
143	    ++count;
"""
CORE_DUMP = """\
[Current focus set to CUDA kernel 0, grid 4, block (12,0,0), thread (33,0,0), device 0, sm 1]

CUDA Exception: Warp Misaligned Address
The exception was triggered at PC 0x7f31abb9f6d0  void pack<float>(float*, int)
#0  0x00007f31abb9f6e0 in void pack<float>(float*, int)
   <<<(1,1,1),(256,1,1)>>> ()
"""
BACKTRACE = """\
Starting program: /srv/sim --steps 3
Program received signal CUDA_EXCEPTION_5, Warp Out-of-range Address.
[Switching focus to CUDA kernel 6, grid 11, block (12,0,0), thread (33,0,0), device 0]
atomicAdd (address=0x10, val=1) at /usr/local/cuda/include/device_atomic_functions.hpp:107
(cuda-gdb) bt
#0  atomicAdd (address=0x10, val=1) at /usr/local/cuda/include/device_atomic_functions.hpp:107
#1  0x0000000000c8c6a0 in bump (slot=70) at bins.cu:9
#2  0x0000000000c8c7a0 in tally<<<(1,1,1),(64,1,1)>>> (n=5) at bins.cu:21
"""
OPENACC = """\
Failing in Thread:1
Accelerator Fatal Error: call to cuStreamSynchronize returned error 700 \
(CUDA_ERROR_ILLEGAL_ADDRESS): Illegal address during kernel execution
 File: /srv/advect.F90
 Function: advect_salt:61
 Line: 214

call to cuMemFreeHost returned error 700: Illegal address during kernel execution
"""
TRACEBACK = """\
Traceback (most recent call last):
  File "/srv/fit.py", line 57, in <module>
    hidden = table(ids)
  File "/env/lib/python3.12/site-packages/torch/nn/functional.py", line 2551, in embedding
RuntimeError: CUDA error: device-side assert triggered
"""


def asserted(place="a.cu:4: void k(int)", condition="`i < n`", threads=3):
    return "".join(
        f"{place}: block: [7,0,0], thread: [{n},0,0] Assertion {condition} failed.\n"
        for n in range(threads)
    )


def xid(number, text, name="render"):
    return f"[ 91.33] NVRM: Xid (PCI:0000:3b:00): {number}, pid=20, name={name}, {text}\n"


def mmu_fault(address="0x7f21_9c400000", name="render"):
    fault = f"faulted @ {address}. Fault is of type FAULT_PDE ACCESS_TYPE_VIRT_WRITE"
    return xid(31, f"Ch 00000010, MMU Fault: ENGINE GRAPHICS {fault}", name)


PASTES = [LIVE_GDB, CORE_DUMP, BACKTRACE, OPENACC, asserted(), mmu_fault()]


def only_finding(text):
    (finding,) = parsed(text).findings
    return finding


def place(finding):
    return finding.location.file, finding.location.line


@pytest.mark.parametrize("paste", PASTES, ids=len)
@pytest.mark.parametrize("prefix", ["", "> ", "[rank0]: ", "2026-03-04T10:11:12.123Z "])
def test_a_paste_gives_one_finding_and_is_no_check(paste, prefix):
    report = parsed("".join(prefix + line for line in paste.splitlines(True)), fail_on="never")
    assert [each.kind for each in report.findings] == [only_finding(paste).kind]
    assert (report.gate, reasons(report)) == ("incomplete", ["no-sanitizer-output"])


@pytest.mark.parametrize("paste", PASTES, ids=len)
def test_beside_a_sanitizers_log_a_paste_adds_no_record_and_is_never_clean(paste):
    assert reasons(parsed(paste + whole_log())) == ["unreported-fault"]
    assert len(parsed(paste + whole_log(bad_access())).findings) == 1
    assert records_in(paste) == []


@pytest.mark.parametrize("paste", PASTES, ids=len)
def test_a_paste_reads_the_same_in_pieces(paste):
    def told(pieces):
        reader = TextReader()
        batches = [*(batch for piece in pieces for batch in reader.feed(piece)), *reader.finish()]
        events = (event for batch in batches for event in batch.events)
        return [e.record.text for e in events if isinstance(e, records.Testimony)]

    assert told(bytes([byte]) for byte in paste.encode()) == told([paste.encode()]) != []


@pytest.mark.parametrize(
    ("paste", "title", "where", "kernel"),
    [
        (LIVE_GDB, "Warp Illegal Address in deposit()", ("/srv/deposit.cu", 142), "deposit"),
        (
            CORE_DUMP,
            "Warp Misaligned Address in pack()",
            (None, None),
            "void pack<float>(float*, int)",
        ),
        (BACKTRACE, "Warp Out-of-range Address in bump()", ("bins.cu", 9), "tally"),
    ],
)
def test_cuda_gdb_gives_the_fault_the_kernel_and_the_line(paste, title, where, kernel):
    finding = only_finding(paste)
    assert (finding.title, place(finding), finding.kernel) == (title, where, kernel)
    assert (finding.hits[0].block, finding.hits[0].threads) == ((12, 0, 0), [(33, 0, 0)])


def test_two_sessions_of_cuda_gdb_are_two_findings():
    assert len(parsed(LIVE_GDB + BACKTRACE).findings) == 2


@pytest.mark.parametrize("condition", ["`i < n`", "i < n", "‘i < n’"])
def test_asserts_are_grouped_by_their_line(condition):
    findings = parsed(
        asserted(condition=condition) + asserted("a.cu:9: void k(int)", threads=1)
    ).findings
    assert [(place(each), each.count) for each in findings] == [(("a.cu", 4), 3), (("a.cu", 9), 1)]
    assert findings[0].diagnosis.summary == "The assertion `i < n` failed."


def test_a_librarys_assert_is_put_on_the_tracebacks_line_with_a_warning():
    library = "../aten/src/ATen/native/cuda/Indexing.cu:1308: indexSelectLargeIndex"
    finding = only_finding(asserted(library, "`srcIndex < srcSelectDimSize`") + TRACEBACK)
    assert (place(finding), finding.launched_at) == (("/srv/fit.py", 57), None)
    assert "embedding" in finding.title
    assert any("an earlier line" in note for note in finding.notes)


@pytest.mark.parametrize(
    ("paste", "title", "cause"),
    [
        (mmu_fault() + xid(43, "Ch 08"), "Xid 31: MMU fault", "unknown"),
        (mmu_fault("0x0_00000000"), "Xid 31: MMU fault", "null-pointer"),
        (
            xid(13, "Graphics SM Warp Exception on (GPC 1, TPC 0, SM 0): Misaligned Address")
            + xid(13, "Graphics SM Global Exception on (GPC 1, TPC 0): Multiple Warp Errors")
            + xid(13, "Graphics Exception: ESR 0x50c730=0x30009"),
            "Xid 13: Misaligned Address",
            "misaligned",
        ),
        (xid(43, "Ch 08"), "Xid 43: GPU stopped processing", "unknown"),
        (xid(999, "News"), "Xid 999: GPU error", "unknown"),
    ],
)
def test_xid_lines_give_their_fault_once(paste, title, cause):
    finding = only_finding(paste)
    assert (finding.title, finding.diagnosis.cause) == (title, cause)


def test_an_xid_of_the_machine_does_not_blame_the_program():
    assert (
        "not the program" in only_finding(xid(79, "GPU has fallen off the bus.")).diagnosis.summary
    )


def test_openacc_gives_the_region():
    finding = only_finding(OPENACC)
    assert (place(finding), finding.error) == (("/srv/advect.F90", 214), "cudaErrorIllegalAddress")
    assert "`advect_salt`" in finding.diagnosis.summary


def test_openacc_names_the_data_that_is_missing():
    finding = only_finding(
        "FATAL ERROR: data in PRESENT clause was not found on device 1: name=rho host:0x7f00\n"
        " file:/srv/advect.F90 advect_salt line:88\n"
    )
    assert finding.title == "The variable rho is not on the device"
    assert place(finding) == ("/srv/advect.F90", 88)


@pytest.mark.parametrize(
    ("paste", "command"),
    [
        (LIVE_GDB, "./plume"),
        (BACKTRACE, "/srv/sim --steps 3"),
        (mmu_fault(name="python3"), "python SCRIPT"),
        (mmu_fault(name="a;b"), "./app"),
        (asserted("/pytorch/aten/src/ATen/native/cuda/Loss.cu:250: f"), "python SCRIPT"),
        (TRACEBACK, "python /srv/fit.py"),
        ("RuntimeError: CUDA error: an illegal memory access was encountered\n", "python SCRIPT"),
    ],
    ids=lambda text: text[:20],
)
def test_the_next_command_is_the_programs_own(paste, command):
    assert f"`sanitize-runner run {command}`" in parsed(paste).gaps[0].remedy


def test_other_errors_beside_a_clean_log_leave_it_clean():
    text = TRACEBACK.replace("CUDA error: device-side assert triggered", "no such file")
    assert parsed(f"{text}FATAL ERROR: disk full\nXid (none)\n{whole_log()}").verdict == "clean"


@pytest.mark.parametrize("unit", ["(", " at a", " ", "1", ":1", "#1 ", 'File "', "<<<", "Error: "])
def test_long_repeats_do_not_stall_a_reader(unit):
    filler = unit * (100_000 // len(unit))
    lines = "".join([*PASTES, TRACEBACK]).splitlines()
    assert parsed("".join(f"{line}{filler}\n" for line in lines)).verdict == "findings"


def test_a_stray_null_does_not_make_a_paste_binary():
    assert only_finding(mmu_fault().replace("\n", "\0\n")).code == 31


def test_cuda_gdb_names_the_kernel_that_a_function_is_inlined_in():
    finding = only_finding(
        "CUDA Exception: Warp Illegal Address\n"
        "0x7f10 in _INTERNAL_7b_x_cu::copy (to=0x1) at io.cuh:6 in attend inlined from a.cu:21\n"
    )
    assert (finding.title, finding.kernel) == ("Warp Illegal Address in copy()", "attend")


def test_an_earlier_breakpoint_is_not_the_exceptions_place():
    stopped = (
        "[Switching focus to CUDA kernel 0, grid 1, block (9,0,0), thread (9,0,0), device 0]\n"
        "#0  fill<<<(4,1,1),(32,1,1)>>> (p=0x7fff0000) at fill.cu:5\n(cuda-gdb) continue\n"
    )
    alone, after = (parsed(text + LIVE_GDB).findings[0] for text in ("", stopped))
    assert (after.title, after.location, after.hits) == (alone.title, alone.location, alone.hits)


@pytest.mark.parametrize(
    "text", ["what():  CUDA Exception: out of memory", "CUDA Exception: Device busy"]
)
def test_a_programs_own_exception_is_not_the_debuggers(text):
    assert parsed(f"{text}\n").findings == []


@pytest.mark.parametrize(
    ("before", "file"),
    [
        ("", "/srv/My Project/k.cu"),
        ("", r"C:\Users\A User\k.cu"),
        ("[rank0]:12: ", "/srv/k.cu"),
        ("Saved /srv/out.bin ", "/srv/k.cu"),
        ("Epoch 1:  12%|##  | 12/100 [00:03<00:25,  3.4it/s]", "../src/k.cu"),
    ],
)
def test_an_asserts_file_is_told_from_what_stands_before_it(before, file):
    text = f"{before}{file}:7: k: block: [0,0,0], thread: [1,0,0] Assertion `i < n` failed.\n"
    place = parsed(text).findings[0].location
    assert (place.file, place.line) == (file, 7)
