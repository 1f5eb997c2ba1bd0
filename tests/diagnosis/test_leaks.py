"""A fault that ends the program early makes leaks; it must not hide a real one."""

from pathlib import Path

import pytest

from tests.support import BASE, bad_access, failed_call, marked, parsed, whole_log

PROGRAM = """{before}
__global__ void fill(float* v) {{
  int i = threadIdx.x;
  v[i] = 1;
}}
int main() {{
  float *a, *b;
  cudaMalloc(&a, 40);
  cudaMalloc(&b, 40);
  fill<<<1, 32>>>(a);
  if (cudaDeviceSynchronize()) return 1;
  {end}
}}
"""
ENDINGS = {
    "dead context": (failed_call("cudaDeviceSynchronize"), ""),
    "failing exit": ("", "========= Target application returned an error\n"),
}


def leak(line):
    return marked(f"""
Leaked 40 bytes at {BASE + 512 * (line - 8):#x}
    Saved host backtrace up to driver entry point at allocation time
        Host Frame: main in app.cu:{line} [0x8d0d] in app
""")


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("before", "end", "lines"),
    [
        ("", "cudaFree(a);", [9]),
        ("void drop(void* p) { cudaFree(p); }", "drop(b);", [8]),
        ("", "cudaFree(a); cudaFree(b);", []),
        ("", "for (int t = 0; t < 3; t++) std::swap(a, b); cudaFree(a); cudaFree(b);", []),
        ("struct Own { void* p; ~Own() { cudaFree(p); } };", "Own o{b}; cudaFree(a);", []),
        ("", "", []),
    ],
)
def test_only_a_buffer_that_nothing_frees_stands_alone(ending, before, end, lines):
    Path("app.cu").write_text(PROGRAM.format(before=before, end=end))
    sticky, exit_line = ENDINGS[ending]
    records = [bad_access(), sticky, leak(8), leak(9) + exit_line]
    fault, *leaks = parsed(whole_log(*records, errors=3 + bool(sticky))).findings
    assert fault.kind == "invalid-access"
    assert [each.location.line for each in leaks] == lines


def test_forgotten_frees_go_beside_the_others_and_stay_apart():
    end = "float* c; cudaMalloc(&c, 40);\ncudaFree(c);"
    Path("app.cu").write_text(PROGRAM.format(before="", end=end))
    leaks = parsed(whole_log(leak(8), leak(9))).findings
    assert [(each.location.line, each.diagnosis.fix_at.line) for each in leaks] == [
        (8, 13),
        (9, 13),
    ]
