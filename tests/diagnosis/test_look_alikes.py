"""Programs that have the numbers of one explanation, and a fault of another."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from sanitize_runner.diagnosis import culprit
from tests.diagnosis.scene import cases, explanations, line_of
from tests.diagnosis.scenes import (
    COPY,
    FILL,
    LAUNCH,
    PLANE,
    READ,
    XY,
    A,
    B,
    I,
    below,
    gather,
    inside,
    plane,
    row,
)
from tests.support import BASE, bad_access, parsed, whole_log

NOT_SURELY = {
    "inclusive-clamp: a choice that is no clamp": row(
        f"{I} if (i >= len) return;\nout[i < len / 2 ? len - i : i] = 1;  // FAULT",
        below(100, lambda i: 100 - i if i < 50 else i),
    ),
    "inclusive-guard: a loop of the host that counts from 1": row(
        "if (threadIdx.x + blockIdx.x == 0) *out = in[len];  // FAULT",
        below(1, lambda i: 100),
        f"{A}\n{B}\nfloat* h = new float[n]; cudaMemcpy(b, h, n * sizeof(float), kind);\n"
        "for (int s = 1; s <= n; s++)\n k<<<2, 64>>>(a, b, s);",
        **READ,
    ),
    "shorter-than-its-array: one with room to spare": row(
        FILL,
        below(128),
        f"{A}\n{B}\nfloat h[128];\n k<<<2, 64>>>(a, b, 128);\ncudaMemcpy(h, a, n * 4, kind);",
        arguments={"out": "a", "in": "b", "len": 128},
    ),
    "count-in-bytes: a size that is called `bytes` but lacks its sizeof": row(
        COPY,
        below(100),
        f"size_t bytes = n;\ncudaMalloc(&a, bytes);\ncudaMalloc(&b, bytes);\n{LAUNCH}",
        buffers=dict(a=100, b=100),
    ),
    "short-allocation: a slot for each block, indexed by thread": row(
        COPY, below(100), f"cudaMalloc(&a, m * 4);\n{B}\n{LAUNCH}", buffers=dict(a=8, b=400)
    ),
    "wrong-host-stride: a pitch": row(
        FILL,
        below(10, lambda i: 100 + i),
        f"int rows = 10, cols = 10, pitch = 20;\ncudaMalloc(&a, rows * cols * sizeof(float));\n{B}"
        "\nfor (int r = 0; r < rows; r++)\n k<<<1, 64>>>(a + r * pitch, b, cols);",
        arguments={"out": BASE + 400, "in": "b", "len": 10},
        grid=(1,),
    ),
    "outgrown: allocated in each turn": row(
        FILL,
        below(120),
        f"{B}\nMesh mesh;\nwhile (more()) {{\ncudaMalloc(&a, mesh.size() * sizeof(float));\n"
        "mesh.refine();\n k<<<2, 64>>>(a, b, mesh.size()); }",
        arguments={"out": "a", "in": "b", "len": 120},
    ),
    "wrong-stride: rows that are doubled in place": plane(
        f"""{XY} if (x >= w || y >= h) return; float v = out[y * w + x];
        out[y * 2 * w + x] = v;  // FAULT
        out[(y * 2 + 1) * w + x] = v;""",
        inside(lambda x, y: y * 40 + x),
    ),
    "negative-remainder: of a marker": replace(
        gather(-1),
        kernel=gather(0).kernel.replace("table[id]", "table[(id + (int)blockIdx.y) % 50]"),
    ),
    "inclusive-guard: under a step of two rows": plane(
        f"{XY} if (x >= 1 && x <= w - 2 && y >= 1 && y <= h - 2)\n"
        "out[y * w + x] = in[(y + 2) * w + x];  // FAULT",
        lambda x, y: [(y + 2) * 20 + x] * (1 <= x <= 18 and 1 <= y <= 28),
        **READ,
    ),
    "inclusive-guard: beside a buffer that has the row": plane(
        f"{XY} if (x >= 1 && x < w - 1 && y <= h)\nout[y * w + x] = in[y * w + x];  // FAULT",
        lambda x, y: [y * 20 + x] * (1 <= x < 19 and y <= 30),
        PLANE.replace("(&b, sizeof(float) * n * m", "(&b, sizeof(float) * n * (m + 1)"),
        buffers=dict(a=2400, b=2480),
    ),
    "mirrored-count: half of a spectrum": row(
        f"{I} if (i >= len) return;\nout[i] = in[i < len / 2 ? i : len - i];  // FAULT",
        below(100, lambda i: min(i, 100 - i)),
        f"{A}\ncudaMalloc(&b, n / 2 * sizeof(float));\n{LAUNCH}",
        buffers=dict(a=400, b=200),
        **READ,
    ),
    "freed: and renewed by a call that we do not follow": row(
        COPY,
        below(100),
        f"{A}\nfloat* now; cudaMalloc(&now, 40);\ncudaFree(now);\n{B}\nstd::exchange(now, b);\n"
        " k<<<2, 64>>>(a, now, n);",
        is_uninitialized=True,
        **READ,
    ),
}


@pytest.mark.parametrize("name", NOT_SURELY)
def test_it_is_not_surely(name):
    chosen = NOT_SURELY[name].explain().hypotheses[0]
    assert chosen.reason != name.partition(":")[0] or chosen.confidence == "possible"


def test_threads_that_leave_in_different_turns_do_not_leave_in_the_last():
    body = f"""{I} bool is_active = i < 30; int at = min(i, abs(i));
    for (int p = 0; p < 10; p++) if (is_active) {{ at += 10;
      *out = in[at]; }}  // FAULT"""
    host = f"{A}\n{B}\nfloat* h = new float[n];\ncudaMemcpy(b, h, n * 4, kind);\n{LAUNCH}"
    scene = row(body, lambda i: range(i + 10, i + 101, 10) if i < 30 else [], host, **READ)
    assert "last-turn" not in [each.reason for each in scene.explain().hypotheses]


def test_with_no_line_a_scatter_is_not_blamed_for_an_access_that_we_cannot_place():
    body = f"{I} if (i >= len) return;\nout[((int*)in)[i]] = 1;\n*locate(out, i) = 2;  // FAULT"
    measured = row(body, below(100, lambda i: i + 1)).case().measured
    log = re.sub(r"(at k\(\)\+0xa0) in \S+", r"\1", Path("given.log").read_text())
    assert culprit.replayed_line(*cases(log, measured)) is None
    assert explanations(log, measured)[0].diagnosis.cause == "past-end"


def test_launches_with_wrong_counts_of_their_own_stay_apart():
    Path("app.cu").write_text(
        """__global__ void fill(float* v, int n) { if (threadIdx.x < n) v[threadIdx.x] = 1; }
        __global__ void wipe(float* v, int n) { if (threadIdx.x < n) v[threadIdx.x] = 0; }
        int main() { float* v; int n = 10; cudaMalloc(&v, n * sizeof(float));
        fill<<<1, 32>>>(v, n + 5);
        wipe<<<1, 32>>>(v, 3 * n); }"""
    )
    records = (
        bad_access(line_of(f"void {name}"), kernel=name, launch=line_of(f"{name}<<<"))
        for name in ("fill", "wipe")
    )
    assert len(parsed(whole_log(*records)).findings) == 2


def test_a_loop_from_the_last_item_that_looks_one_ahead_does_not_start_at_the_count():
    body = "for (int j = len - 1; j >= 0; j--)\n*out = in[j + 1];  // FAULT"
    chosen = row(body, below(1, lambda i: 100), **READ).explain().hypotheses[0]
    assert chosen.reason == "one-too-far"
