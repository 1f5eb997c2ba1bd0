"""A barrier is placed where a maintainer would put it."""

from pathlib import Path

import pytest

from tests.diagnosis.scene import explanations, line_of
from tests.support import race, race_log

KERNEL = """__global__ void k(float* v, int n) {{
__shared__ float s[64], r[64];
int t = threadIdx.x;
{body}
}}
"""
PLACES = {
    "barrier-between": "s[t] = v[t];  // WRITE // FIX\nv[t] = s[63 - t];  // READ",
    "barrier-between: outside the branches": """if (t < n) {
        s[t] = v[t];  // WRITE
        }  // FIX
        if (t == 0)
        for (int j = 0; j < n; j++) *v += s[j];  // READ""",
    "barrier-between: before some threads leave": """s[t] = v[t];  // WRITE // FIX
        if (t >= n) return;
        float sum = 0;
        v[t] = sum + s[63 - t];  // READ""",
    "barrier-between: after a read that follows the exit": """float left = s[t ^ 1];  // READ
        if (left < 0) return;
        float right = s[t ^ 2];  // FIX
        s[t] = left + right;  // WRITE""",
    "barrier-at-loop-end: not the innermost": """for (int tile = 0; tile < n; tile += 64) {
        s[t] = v[tile + t];  // WRITE
        __syncthreads();
        for (int j = 0; j < 64; j++) {
        v[t] += s[j];  // READ
        }
        }  // FIX""",
    "barrier-at-loop-end: of a reduction": """for (int half = 32; half; half >>= 1) {
        if (t < half) {
        s[t] += s[t + half];  // WRITE // READ
        }
        }  // FIX""",
    "barrier-at-loop-end: that already holds one": """for (int i = t; i < n; i += 64) {
        s[t] = v[i];  // WRITE
        __syncthreads();
        v[i] = s[63 - t];  // READ
        }  // FIX""",
    "barrier-in-a-branch": "if (t < n) {\ns[t] = 1;  // WRITE // FIX\nv[t] = s[0];  // READ\n}",
    "shared-update": "s[(int)v[t]] += 1;  // WRITE // READ // FIX",
}


def explained(body, *pairs, level="Error"):
    Path("a.cu").write_text(source := KERNEL.format(body=body))
    lines = [
        [line_of(mark, source) for mark in pair] for pair in pairs or [("// WRITE", "// READ")]
    ]
    return source, explanations(race_log(*(race(*each, level=level) for each in lines)))


@pytest.mark.parametrize("name", PLACES)
def test_the_place(name):
    source, (explanation,) = explained(PLACES[name])
    assert explanation.hypotheses[0].reason == name.partition(":")[0]
    assert explanation.diagnosis.fix_at.line == line_of("// FIX", source)
    assert (explanation.culprit.name, explanation.culprit.size) == ("s", 256)


def test_a_race_in_a_helper_is_on_its_callers_array():
    helper = "__device__ void swap(float* p) {\np[threadIdx.x] = 1;\np[0] = p[63 - threadIdx.x];\n}"
    Path("a.cu").write_text(helper + KERNEL.format(body="swap(r);"))
    (explanation,) = explanations(race_log(race(2, 3)))
    assert (explanation.culprit.name, explanation.diagnosis.fix_at.line) == ("r", 2)


def test_within_a_warp_it_is_syncwarp_even_in_a_branch():
    _, (explanation,) = explained(PLACES["barrier-in-a-branch"], level="Warning")
    assert explanation.hypotheses[0].reason == "barrier-between"
    assert explanation.hypotheses[0].details["barrier"] == "__syncwarp()"


def test_the_races_of_one_missing_barrier_share_a_root():
    body = "s[t] = 1;\nr[t] = 2;\nfor (int j = 0; j < n; j++) {\nv[t] += s[j];\nv[t] += r[j];\n}"
    _, (first, second) = explained(body, ("s[t] =", "+= s["), ("r[t] =", "+= r["))
    assert first.root == second.root
    assert first.diagnosis.fix_at.line == 5


def test_a_helper_that_is_called_twice_needs_a_barrier_between_the_calls():
    helper = """__device__ float total(float x) { __shared__ float part[64];
    part[threadIdx.x] = x; __syncthreads();
    return part[0] + part[1]; }
    """
    body = "float first = total(1);  // FIX\nv[t] = first + total(2);"
    Path("a.cu").write_text(source := helper + KERNEL.format(body=body))
    (explanation,) = explanations(race_log(race(2, 3)))
    assert explanation.diagnosis.fix_at.line == line_of("// FIX", source)


def test_reads_of_two_variables_that_the_optimiser_has_joined():
    body = """__shared__ int p, q;
    if (t == 0) { p = n;
    q = n;  // WRITE
    }  // FIX
    int x = p;  // READ
    v[t] = x + q;"""
    source, (explanation,) = explained(body)
    assert explanation.diagnosis.fix_at.line == line_of("// FIX", source)
