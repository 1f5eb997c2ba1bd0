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
SCAN = "for (int d = 1; d < 64; d *= 2) {\nif (t >= d) s[t] += s[t - d];  // WRITE // READ\n"
SCAN += "__syncthreads();\n}"
SPLITS = {
    SCAN: "auto next = t >= d ? s[t] + s[t - d] : 0; | __syncthreads(); | if (t >= d) s[t] = next;",
    "s[t] = s[t ^ 1];  // WRITE // READ": "auto next = s[t ^ 1]; | __syncthreads(); | s[t] = next;",
    f"if (t < n) {{\n{RACE}}}": "const bool active = t < n; | if (active) { | "
    "} | __syncthreads(); | if (active) {",
    "if (t > 0) {\nconst float x = s[t - 1];  // READ\ns[t] += x;  // WRITE\n}": "float x; | "
    "const bool active = t > 0; | if (active) { | x = s[t - 1]; | } | __syncthreads(); | "
    "if (active) {",
}


def race_in(body, level="Error", before=""):
    Path("a.cu").write_text(source := f"{before}\n{KERNEL.format(body=body)}")
    record = race(line_of("// WRITE", source), line_of("// READ", source), level=level)
    (case,) = cases(race_log(record), Measured(launch=LAUNCH))
    return case


def patch_for(*arguments, **named):
    patch, alternatives = offered(race_in(*arguments, **named))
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
        (PLACES["barrier-between: before some threads leave"], "__syncthreads();"),
        (PLACES["shared-update"], "atomicAdd(&s[(int)v[t]], 1);"),
        *SPLITS.items(),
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
        f"int c = 0; switch (t) {{ case 0: c = 1; break; }}\nif (c) return;\n{RACE}",
        f"int c = 0; auto f = [&] {{ if (t) return; c = 1; }}; f();\nif (c) return;\n{RACE}",
        f"if (blockDim.x > 64 && t >= 64) return;\n{RACE}",  # another launch may be wider
        f"for (int j = 0; j < n; j++) {{\n{RACE}if (v[t] < 0) break;\n}}",
        f"int c = 0; for (int j = t; j < n; j += 64) c++;\nif (c) return;\n{RACE}",
        f'int lane = 0; asm("mov.u32 %0, %%laneid;" : "=r"(lane));\nif (lane) return;\n{RACE}',
        f'if (t > n) asm("exit;");\n{RACE}',
        f"if (t < n) {{\nif (v[t]) return;\n{RACE}}}",
        f"if (t < n) {{\nLEAVE_UNLESS(t);\n{RACE}}}",
        f"if (t < n) {{\n{RACE}}} else v[t] = 0;",
        f"if (t >= n) return;\nif (t) {{\n{RACE}}}",
        f"if (t >= n) return;\n{SCAN}",
        f"float x = 1;\nif (t < n) {{\nfloat x = 2;\n{RACE}v[t] += x;\n}}",
        "if (s[t] > 0) s[t] = s[63 - t];  // WRITE // READ",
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


@pytest.mark.parametrize(
    ("helper", "argument", "is_uniform"),
    [
        ("void f(int& c);", "c", False),
        ("void f(int* c);", "&c", False),
        ("void f(int& c) { c = threadIdx.x; }", "c", False),
        ("void f(int& c) { if (threadIdx.x) return; c = 1; }", "c", False),
        ("void f(int& c) { if (threadIdx.x) { c = 1; return; } }", "c", False),
        ("void f(int* c) { if (threadIdx.x) { *c = 1; return; } }", "&c", False),
        ("void f(int& c, int d = 2) { if (d) f(c, d - 1); else c = threadIdx.x; }", "c", False),
        ('void f(int& c) { asm("mov.u32 %0, %%laneid;" : "=r"(c)); }', "c", False),
        ("void f(int& c) { c = blockIdx.x; }", "c", True),
        ("void f(int c) { if (threadIdx.x) return; c = 1; }", "c", True),
        ("void f(float x) { sqrtf(x); }", "rsqrtf(c)", True),
    ],
)
@pytest.mark.parametrize("use", ["if (c) return;\n{}", "if (c < n) {{\n{}}}"])
def test_a_helper_may_set_a_variable_for_some_threads(helper, argument, is_uniform, use):
    body = f"int c = 0; f({argument});\n{use.format(RACE)}"
    assert (patch_for(body, before=f"__device__ {helper}") == "__syncthreads();") == is_uniform


def test_never_in_a_helper_whose_callers_are_not_followed():
    helper = f"__device__ void f(float* s, float* v) {{ int t = threadIdx.x;\n{RACE}}}\n"
    other = "__global__ void other(float* v) { __shared__ float s[64]; f(s, v); }"
    assert patch_for("if (t < n) f(s, v);", before=helper + other) is None


@pytest.mark.parametrize(
    ("first", "second", "is_a_patch"),
    [
        ("s[t] = v[t];", "if (t == 0) s[63] = v[64];", False),
        ("s[t] = v[t];", "(s + 32)[t / 2] = v[t + 64];", False),
        ("s[t] = 0;", "if (t == 0) s[n] = v[0];", True),
        ("s[t] = v[t];", "if (t == 0) s[63] += v[64];", True),
    ],
    ids=["a halo in the wrong place", "arrays that overlap", "cleared first", "updated"],
)
def test_a_barrier_does_not_mend_data_that_is_overwritten_unread(first, second, is_a_patch):
    Path("a.cu").write_text(KERNEL.format(body=f"{first}\n{second}"))
    (case,) = cases(race_log(race(4, 5).replace("Read", "Write")), Measured(launch=LAUNCH))
    patch, choices = offered(case)
    assert [patch, *choices] == [None] * (not is_a_patch) + ["__syncthreads();"]
