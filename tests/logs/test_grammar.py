import pytest

from sanitize_runner.logs.frames import device_frame, host_frame
from tests.support import marked
from tests.support.records import records_in

MESSAGES = [
    (
        "Invalid __global__ read of size 4\n    at 0x00000250 in /src/a.cu:11:ns::f(int*)\n"
        "    by thread (1,2,3) in block (4,5)\n    Address 0x00000010 is misaligned",
        dict(kind="invalid-access", space="global", access="read", size=4, function="ns::f(int*)")
        | dict(file="/src/a.cu", line=11, thread=[1, 2, 3], block=[4, 5, 0], address="0x10"),
    ),
    (
        "Invalid __remote_shared__ write of size 8 bytes\n    Barrier at 0x4800 in CTA 0 is wrong",
        dict(kind="invalid-access", space="shared", address="0x4800"),
    ),
    *(
        (
            "Invalid __global__ atomic of size 4 bytes\n    Access at 0x2000 is out of bounds\n"
            f"    and is 1 bytes after the nearest allocation at 0x1000 of size {size} bytes",
            dict(access="atomic", nearest_allocation={"address": "0x1000", "size": 1234567}),
        )
        for size in ("1,234,567", "1.234.567", "1\u202f234\u202f567", "1’234’567", "12,34,567")
    ),
    ("Invalid __shared__ ? of size 2048 bytes", dict(size=2048, access=None)),
    ("Invalid __global__ system-scoped atomic of size 4 bytes", dict(access="atomic", size=4)),
    ("Invalid __global__ tensor load of size 128 bytes", dict(access="read", space="global")),
    ("Invalid __shared__ tensor store of size 128 bytes", dict(access="write", space="shared")),
    (
        'Program hit cudaErrorInvalidValue  (error 1) due to "invalid  argument" on CUDA API   '
        "call to \tcudaMemcpy.",
        dict(code=1, api="cudaMemcpy", problem="invalid argument"),
    ),
    (
        "Invalid  __global__ read of  size 4\n    at f+0x1 in /my  files/a.cu:3\n"
        "    by  thread (1,0,0) in  block (2,0,0)\n    Address 0x2000 is  out of bounds",
        dict(size=4, file="/my  files/a.cu", thread=[1, 0, 0], problem="out of bounds"),
    ),
    (
        'Program hit cudaErrorInvalidValue (error 1) due to "invalid argument" on CUDA API call '
        "to cudaMemcpy.",
        dict(kind="api-error", error="cudaErrorInvalidValue", code=1, api="cudaMemcpy"),
    ),
    (
        "Program hit invalid device context (error 201) on CUDA API call to cuCtxGetDevice.",
        dict(code=201, api="cuCtxGetDevice", problem="invalid device context"),
    ),
    ("Program hit error 13 on CUDA API call to cudaFoo", dict(code=13, api="cudaFoo")),
    ("Program hit error 704 on CUDA API call.", dict(kind="api-error", code=704, api=None)),
    ("CUDA API Warning: Resetting the device", dict(kind="api-error", severity="warning")),
    ("Leaked 4,096 bytes at 0x7f00 called Pool", dict(kind="leak", size=4096, address="0x7f00")),
    ("Leaked 32 bytes at 0x10 on the device heap", dict(kind="leak", problem="device heap")),
    ("Leaked an OptixModule with handle 0x56", dict(kind="leak", address=None)),
    ("Malloc/Free error encountered : Heap corruption", dict(kind="heap-misuse")),
    (
        "Use-before-alloc on allocation of size 512 bytes at 0x33\n    Address 0x37 is potentially",
        dict(kind="use-after-free", size=512, address="0x33"),
    ),
    (
        "WARN: Race reported between Read access at 0x180 in ./s.cu:7:f(int*)\n"
        "    and Write access at 0x158 in ./s.cu:6:f(int*) [1,024 hazards]",
        dict(kind="race", severity="warning", access="read", line=7),
    ),
    (
        "ERROR:(Warp Level Programming) Potential WAR hazard detected at __shared__ 0x13 in block "
        "(0, 1, 0) :\n    Read Thread (31, 0, 0) at f+0x7a0\n    Write Thread (0, 0, 0) at f+0x9",
        dict(kind="race", space="shared", address="0x13", block=[0, 1, 0], thread=[31, 0, 0]),
    ),
    ("Potential invalid __shared__ read of size 4 bytes", dict(kind="race", size=4)),
    (
        "Host API memory access error at host access to 0x70 of size 768 bytes\n"
        "    Uninitialized access at 0x90 on access by cudaMemcopy source.",
        dict(kind="uninitialized-read", address="0x70", size=768, api="cudaMemcpy"),
    ),
    (
        " Unused __shared__ memory in allocation of size 400 bytes in block (2,0,0)",
        dict(kind="unused-memory", space="shared", size=400, block=[2, 0, 0]),
    ),
    ("Barrier error detected. Divergent thread(s) in block.", dict(kind="barrier-error")),
    ("Warpgroup MMA sequence error detected. Bad order", dict(kind="barrier-error")),
    (
        "Deadlock detected in Syncwarp called by threads starting at (32,0,0) in block (1,0,0), "
        "(active mask: 0xff) at k()+0x10 in a.cu:9\n"
        "Barrier called by threads starting at (0,0,0) in block (1,0,0)",
        dict(kind="barrier-error", problem="Deadlock", thread=[32, 0, 0], file="a.cu", line=9),
    ),
    ("Warp assert", dict(kind="device-assert")),
    (
        "Fatal UVM GPU fault of type invalid pde\n    during atomic access to address 0x21ce0",
        dict(kind="hardware-exception", access="atomic", address="0x21ce0"),
    ),
    *(
        (headline, dict(kind="hardware-exception"))
        for headline in (
            "Warp illegal address",
            "Illegal Instruction",
            "Out-of-range Shared or Local Address",
            "Unknown Error",
            "Tensor Memory column 3 being accessed by instruction tcgen05.ld is not allocated.",
        )
    ),
    ("Internal Sanitizer Error: It failed", dict(kind="tool-error")),
    ("Warning: Maximum number of hazards reached.", dict(kind="tool-error")),
    ("Error: process didn’t terminate successfully", dict(kind="target-failure")),
    (
        "Quantum flux detected\n    near the moon",
        dict(kind="unknown", text="========= Quantum flux detected\n=========     near the moon"),
    ),
]


@pytest.mark.parametrize(("text", "expected"), MESSAGES, ids=lambda case: str(case)[:40])
def test_message(text, expected):
    (record,) = records_in(marked(text))
    assert {name: record.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (device_frame, "0x6a38", (None, None, None, None, 0x6A38)),
        (device_frame, "0x30 in f(int)", ("f(int)", None, None, None, 0x30)),
        (
            device_frame,
            "0x2d8 in W:/a b/t.cu:57:f(int*)",
            ("f(int*)", "W:/a b/t.cu", 57, None, 0x2D8),
        ),
        (
            device_frame,
            "f<(int)1>(T1 *)+0x30 in /a in b/t.cu:4",
            ("f<(int)1>(T1 *)", "/a in b/t.cu", 4, None, 0x30),
        ),
        (device_frame, "/t.cu:11:f(int*) (f(int*) : 0x250)", ("f(int*)", "/t.cu", 11, None, 0x250)),
        (device_frame, "/t.cu:3:f(int *) [0x30]", ("f(int *)", "/t.cu", 3, None, 0x30)),
        (host_frame, "./app [0x9a845]", (None, None, None, "./app", 0x9A845)),
        (
            host_frame,
            "C:\\P (x86)\\a.dll (f + 0x1b) [0x8b]",
            ("f", None, None, "C:\\P (x86)\\a.dll", 0x8B),
        ),
        (host_frame, " [0x13] in libcuda.so.1", (None, None, None, "libcuda.so.1", 0x13)),
        (host_frame, "main in a.cu:9 [0x8d] in app", ("main", "a.cu", 9, "app", 0x8D)),
        (host_frame, "<module> in train.py:16", ("<module>", "train.py", 16, None, None)),
    ],
)
def test_frame_layout(read, text, expected):
    assert read(text)[:5] == expected


def test_both_sides_of_a_race_are_kept():
    (record,) = records_in(marked(MESSAGES[[m[0][:5] for m in MESSAGES].index("WARN:")][0]))
    sides = [(side["access"], side["line"], side.get("hazards")) for side in record["race"]]
    assert sides == [("read", 7, None), ("write", 6, 1024)]
