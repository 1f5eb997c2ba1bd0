"""Patches for the host's calls, and the bytes and the style that every patch keeps."""

import json
from pathlib import Path

import pytest

from sanitize_runner import diffs
from sanitize_runner.model.measured import Measured, MeasuredBuffer, MeasuredCall, MeasuredLaunch
from sanitize_runner.model.records import Frame
from tests.analysis.test_recorded import FAULTY, RECORDED, report_of
from tests.diagnosis.scene import cases, explanations, line_of
from tests.fixes.lines import added, offered
from tests.support import BASE, bad_access, failed_call, marked, parsed, whole_log

MAIN = "{before}\nint main() {{\n  const int n = 100;\n  float *a, *b, h[n];\n{host}\n}}\n"
A, B = "cudaMalloc(&a, sizeof h);", "cudaMalloc(&b, n * sizeof(float));"
REPLACED = f"while (more()) {{\n{B}\nk<<<1, 1>>>(a, b);\na = b;\n}}\ncudaFree(a);"
EXPECTED = json.loads((RECORDED / "patches.json").read_text())


def patch_for(host, record, before="", measured=None):
    """`record` is made from the frames of the line marked FAULT, and of that marked CALL."""
    Path("app.cu").write_text(source := MAIN.format(host=host, before=before))
    marks = [mark for mark in ("// FAULT", "// CALL") if mark in source]
    (case,) = cases(
        whole_log(record([f"f in app.cu:{line_of(m)} [0x1] in app" for m in marks])), measured
    )
    return offered(case)[0]


def leak(frames):
    lines = [f"Leaked 400 bytes at {BASE:#x}"]
    lines += ["    Saved host backtrace up to driver entry point at allocation time"]
    return marked("\n".join([*lines, *(f"        Host Frame: {each}" for each in frames)]))


def refused(api, error="cudaErrorInvalidValue", code=1):
    return lambda frames: failed_call(api, error, code, frames)


@pytest.mark.parametrize(
    ("before", "host", "expected"),
    [
        ("", f"{A} // FAULT\n{B}\nCHECK(cudaFree(b));", "CHECK(cudaFree(a));"),
        ("", f"{A} // FAULT\nreturn 0;", "cudaFree(a);"),
        ("", f"for (int i = 0; i < n; i++) {{\n{A} // FAULT\n}}\ncudaFree(a);", "cudaFree(a);"),
        ("", f"{A} // FAULT\n{REPLACED}", "cudaFree(a);"),
        ("", f"{A}\n{REPLACED.replace(B, f'{B} // FAULT')}", "cudaFree(a);"),
        ("", f"{A} // FAULT\n{REPLACED.replace('a = b', 'kept.push_back(a); a = b')}", None),
        ("", f"{A} // FAULT\nif (check(h)) return 1;\ncudaFree(a);", None),
        (
            "void step(int n) { float* p;\ncudaMalloc(&p, 400); // FAULT\n"
            "if (n) return;\ncudaFree(p);\n}",
            "step(rand()); // CALL",
            "if (n) { cudaFree(p); return; }",
        ),
        (
            "float* make() { float* p;\ncudaMalloc(&p, 400); // FAULT\nreturn p;\n}",
            "a = make(); // CALL",
            "cudaFree(a);",
        ),
    ],
)
def test_a_leak(before, host, expected):
    assert patch_for(host, leak, before) == expected


@pytest.mark.parametrize(
    "body",
    [
        "cudaMalloc(&p, 400); // FAULT\nif (n) return; // FIX\ncudaFree(p);",
        "int e = cudaMalloc(&p, 400); // FAULT\nif (e) return;\n"
        "if (n) return; // FIX\ncudaFree(p);",
        "if (cudaMalloc(&p, 400)) // FAULT\nreturn;\nif (n) return; // FIX\ncudaFree(p);",
        "cudaMalloc(&p, 400); // FAULT // FIX",
    ],
)
def test_the_line_to_edit_for_a_leak(body):
    step = f"void step(int n) {{ float* p;\n{body}\n}}"
    patch_for(f"{A}\nstep(rand()); // CALL\ncudaFree(a);", leak, step)
    (explanation,) = explanations(Path("given.log").read_text())
    assert explanation.diagnosis.fix_at.line == line_of("// FIX")


@pytest.mark.parametrize(("length", "is_mended"), [(400, True), (360, False)])
def test_a_copy_in_a_loop_over_parts_takes_one_only_if_it_had_taken_the_whole(length, is_mended):
    host = f"""{B} const int part = 25 * sizeof(float);
    for (int i = 0; i < 4; i++) cudaMemcpy(b + i * 25, h + i * 25, part, kind);
    for (int i = 0; i < 4; i++)
      cudaMemcpy(h + i * 25, b + i * 25, {length}, kind); // FAULT"""
    made = (Frame("main", "app.cu", 5),)
    measured = Measured(
        call=MeasuredCall(None, BASE + 100, length),
        buffers=(MeasuredBuffer(BASE, 400, "device", made),),
    )
    patch = patch_for(host, refused("cudaMemcpy"), measured=measured)
    assert patch == ("cudaMemcpy(h + i * 25, b + i * 25, part, kind);" if is_mended else None)


@pytest.mark.parametrize(
    ("host", "api", "expected"),
    [
        (f"{A}\ncudaFree(a);\ncudaFree(a); // FAULT", "cudaFree", ""),
        (f"{A}\nb = a + 4;\ncudaFree(b); // FAULT", "cudaFree", "cudaFree(a);"),
        (f"{A}\nb = a + 4;\ncudaFree(b); // FAULT\ncudaFree(a);", "cudaFree", ""),
        ("cudaMallocHost(&a, 4);\ncudaFree(a); // FAULT", "cudaFree", "cudaFreeHost(a);"),
        (
            f"{B}\ncudaMemcpy(b, h, 8 * n, cudaMemcpyHostToDevice); // FAULT",
            "cudaMemcpy",
            "cudaMemcpy(b, h, n * sizeof(float), cudaMemcpyHostToDevice);",
        ),
        (
            "cudaMalloc(&b, n);\n"
            "cudaMemcpy(b, h, n * sizeof(float), cudaMemcpyHostToDevice); // FAULT",
            "cudaMemcpy",
            "cudaMalloc(&b, n * sizeof(float));",
        ),
        (
            f"{B}\ncudaMemcpy(h, b, 400, cudaMemcpyHostToDevice); // FAULT",
            "cudaMemcpy",
            "cudaMemcpy(b, h, 400, cudaMemcpyHostToDevice);",
        ),
        (
            f"{B}\nk<<<1, 1>>>(b);\ncudaMemcpy(h, b, 400, cudaMemcpyHostToDevice); // FAULT",
            "cudaMemcpy",
            "cudaMemcpy(h, b, 400, cudaMemcpyDeviceToHost);",
        ),
    ],
)
def test_a_failed_call(host, api, expected):
    assert patch_for(host, refused(api)) == expected


def test_a_free_that_serves_other_buffers_too_is_not_removed():
    helper = "void release(float* p) {\ncudaFree(p); // FAULT\n}"
    host = f"{A}\n{B}\nrelease(b);\nrelease(a + 4); // CALL\ncudaFree(a);"
    assert patch_for(host, refused("cudaFree"), helper) is None


@pytest.mark.parametrize("offset", ["50 * sizeof(float)", "5 * bytes"])
def test_an_offset_in_bytes(offset):
    copy = "cudaMemcpy(b + {}, h, 4, cudaMemcpyHostToDevice);"
    host = f"{B}\nsize_t bytes = 10 * sizeof(float);\n{copy.format(offset)} // FAULT"
    meant = "50" if "sizeof" in offset else "5 * 10"
    assert patch_for(host, refused("cudaMemcpy")) == copy.format(meant)


def test_a_pitch_and_a_width_that_are_swapped():
    host = f"{B}\ncudaMemcpy2D(h, 4, b, 4, 40, 10, cudaMemcpyDeviceToHost); // FAULT"
    patch = patch_for(host, refused("cudaMemcpy2D", "cudaErrorInvalidPitchValue", 12))
    assert patch.startswith("cudaMemcpy2D(h, 4, b, 40, 4, 10,")


@pytest.mark.parametrize(
    ("host", "launch", "expected"),
    [
        ("k<<<n / 128, 128>>>(a);", (0, 128, 0), "k<<<(n + 127) / 128, 128>>>(a);"),
        ("int t = 2048;\nk<<<(n + t - 1) / t, t>>>(a);", (1, 2048, 0), "int t = 1024;"),
        ("int t = 2048;\nk<<<(t + t - 1) / t, t>>>(a);", (1, 2048, 0), None),
        ("int g = (n + 255) / 256;\nk<<<256, g>>>(a);", (256, 2048, 0), "k<<<g, 256>>>(a);"),
        ("k<<<1, 2048>>>(a);", (1, 2048, 0), None),  # half of the work would be left undone
        (
            "k<<<1, 32, 600 * n>>>(a);",
            (1, 32, 60000),
            "cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 600 * n);",
        ),
    ],
)
def test_a_refused_launch(host, launch, expected):
    grid, block, shared = launch
    measured = Measured(launch=MeasuredLaunch("k", (grid, 1, 1), (block, 1, 1), shared, (), ()))
    assert patch_for(f"{host} // FAULT", refused("cudaLaunchKernel"), measured=measured) == expected


@pytest.mark.parametrize("name", FAULTY)
def test_the_recorded_programs(name):
    patch = report_of(name).findings[0].patch
    assert (patch and added(patch)) == EXPECTED[name]


@pytest.mark.parametrize(
    ("start", "ending", "comment"),
    [
        (b"", b"\n", b""),
        (b"\xef\xbb\xbf", b"\r\n", b"/* \xc3\xa9 */"),
        (b"", b"\n", b"/* \xe9\xe2\x82 */"),
    ],
)
def test_a_patch_keeps_the_files_own_bytes_and_style(start, ending, comment):
    lines = [
        b"__global__ void fill(float* v, int n) {",
        b"\tif(!v) return;",
        comment + b"\tint i = threadIdx.x; " + comment,
        b"\tv[i] = 1;",
        b"}",
        b"int main() { float* a; cudaMalloc(&a, 40); fill<<<1, 32>>>(a, 10); }",
    ]
    Path("app.cu").write_bytes(before := start + ending.join(lines))
    records = (bad_access(thread=t, offset=4 * t, launch=6) for t in range(10, 32))
    (finding,) = parsed(whole_log(*records)).findings
    lines.insert(3, b"\t" * (not comment) + b"if(i >= n) return;")
    assert diffs.replaced(
        before, diffs.replacements_in(finding.patch.content)
    ) == start + ending.join(lines)


def test_a_loop_that_many_kernels_share_is_shortened_in_this_ones_call():
    (choice,) = report_of("solver/gradient").findings[0].alternatives
    assert added(choice).startswith("parallel_for(field.size() - 1, ")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("v[blockIdx.x * blockDim.x + threadIdx.x] = 1;", "int t = 1024;"),
        ("v[blockIdx.x * 2048 + threadIdx.x] = 1;", None),
        ("v[threadIdx.x] = 1;", None),
    ],
)
def test_a_smaller_block_needs_a_kernel_that_goes_by_the_launch(body, expected):
    measured = Measured(launch=MeasuredLaunch("k", (1, 1, 1), (2048, 1, 1), 0, (), ()))
    host = "int t = 2048;\nk<<<(n + t - 1) / t, t>>>(a); // FAULT"
    kernel = f"__global__ void k(float* v) {{ {body} }}"
    assert patch_for(host, refused("cudaLaunchKernel"), kernel, measured) == expected


@pytest.mark.parametrize(("count", "is_skipped"), [("rand()", True), ("0", False)])
def test_a_count_that_is_always_0_is_no_reason_to_skip_a_launch(count, is_skipped):
    measured = Measured(launch=MeasuredLaunch("k", (0, 1, 1), (64, 1, 1), 0, (), ()))
    host = f"int count = {count};\nk<<<(count + 63) / 64, 64>>>(a); // FAULT"
    patch = patch_for(host, refused("cudaLaunchKernel"), measured=measured)
    assert (patch or "").startswith("if (count > 0)") == is_skipped
