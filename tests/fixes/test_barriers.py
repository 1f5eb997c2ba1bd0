"""A barrier is added only where all threads reach it: any other would hang the GPU."""

from pathlib import Path

import pytest

from sanitize_runner.model.measured import Measured, MeasuredLaunch
from tests.diagnosis.scene import cases, line_of
from tests.diagnosis.test_races import KERNEL, PLACES
from tests.fixes.lines import offered
from tests.support import race, race_log

RACE = "s[t] = v[t];  // WRITE\nv[t] = s[63 - t];  // READ\n"
LAUNCH = MeasuredLaunch("k", (2, 1, 1), (64, 1, 1), 0, (), ())
TILES = "for (int at = 0; at < n; at += 64) {{\n{}s[t] = v[at];  // WRITE\n__syncthreads();\n"
TILES += "v[t] += s[0];  // READ\n{}}}"


def patch_for(body, level="Error"):
    Path("a.cu").write_text(source := KERNEL.format(body=body))
    record = race(line_of("// WRITE", source), line_of("// READ", source), level=level)
    (case,) = cases(race_log(record), Measured(launch=LAUNCH))
    patch, alternatives = offered(case)
    assert not alternatives
    return patch


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (RACE, "__syncthreads();"),
        (f"if (blockIdx.x >= n) return;\n{RACE}", "__syncthreads();"),
        (f"if (v[0] > 1) {{\n{RACE}}}", "__syncthreads();"),
        (f"cg::tiled_partition<32>(cta).sync();\n{RACE}", "__syncthreads();"),
        (f"for (int j = 0; j < n; j++) {{\n{RACE}}}", "__syncthreads(); | __syncthreads();"),
        (TILES.format("", ""), "__syncthreads();"),
        (TILES.format("", "for (int j = 0; j < t; j++) if (v[j]) break;\n"), "__syncthreads();"),
        (PLACES["barrier-at-loop-end: of a reduction"], "__syncthreads();"),
        (PLACES["shared-update"], "atomicAdd(&s[(int)v[t]], 1);"),
    ],
)
def test_where_all_arrive(body, expected):
    assert patch_for(body) == expected


@pytest.mark.parametrize(
    "body",
    [
        f"if (t >= n) return;\n{RACE}",
        f"if (v[t] > 0) return;\n{RACE}",
        f"if (atomicAdd(v, 1) > 0) return;\n{RACE}",
        f"if (group.thread_rank() > 0) return;\n{RACE}",
        f"LEAVE_UNLESS(t);\n{RACE}",
        f"for (int j = 0; j < n; j++) if (v[t * n + j] < 0) return;\n{RACE}",
        f"switch (t % 3) {{ case 0: return; default: break; }}\n{RACE}",
        f"for (int j = 0; j < n; j++) {{\n{RACE}if (v[t] < 0) break;\n}}",
        f"int c = 0; for (int j = t; j < n; j += 64) c++;\nif (c) {{\n{RACE}}}",
        f'int lane = 0; asm("mov.u32 %0, %%laneid;" : "=r"(lane));\nif (lane < n) {{\n{RACE}}}',
        f"if (t < n) {{\n{RACE}}}",
        f"for (int j = t; j < n; j += 64) {{\n{RACE}}}",
        TILES.format("", "if (t > n) continue;\n"),
        TILES.format("", "if (t > n) break;\nv[0] = 1;\n"),
        TILES.format("", "while (v[t]) return;\n"),
    ],
)
def test_never_where_some_may_not(body):
    assert patch_for(body) is None


@pytest.mark.parametrize(("lanes", "expected"), [(32, "__syncwarp();"), (16, None)])
def test_a_warps_barrier_needs_the_whole_warp(lanes, expected):
    assert patch_for(f"if (t < {lanes}) {{\n{RACE}}}", "Warning") == expected


def test_a_loop_without_braces_gets_them():
    body = "for (int h = 32; h; h /= 2)\n  if (t < h) s[t] += s[t + h];  // WRITE // READ"
    assert patch_for(body) == "for (int h = 32; h; h /= 2) { | __syncthreads(); | }"
