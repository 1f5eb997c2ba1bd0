"""Failed calls and copies of unwritten memory, with what the recorder measured."""

from pathlib import Path

import pytest

from sanitize_runner.model.measured import Measured, MeasuredBuffer, MeasuredCall, MeasuredLaunch
from sanitize_runner.model.records import Frame
from tests.diagnosis.scene import MAIN, explanations, line_of
from tests.diagnosis.scenes import A, I
from tests.support import BASE, failed_call, marked, whole_log


def at(mark):
    return (Frame("main", "app.cu", line_of(mark)),)


def failed(api, host, freed=None, **measured):
    Path("app.cu").write_text(MAIN.format(host=f"{A}\n{host}"))
    frames = [f"main in app.cu:{line_of('// FAULT')} [0x1] in app"]
    buffers = (MeasuredBuffer(BASE, 400, "device", at(A), freed and at(freed)),)
    log = whole_log(failed_call(api, "cudaErrorInvalidValue", 1, frames))
    (explanation,) = explanations(log, Measured(buffers=buffers, **measured))
    assert explanation.diagnosis.confidence == "certain"
    return explanation


def test_a_copy_that_is_too_long():
    host = "cudaMemcpy(a, h, m, cudaMemcpyHostToDevice);  // FAULT"
    explanation = failed("cudaMemcpy", host, call=MeasuredCall(BASE, 1 << 30, 480))
    assert explanation.hypotheses[0].details == {"length": 480, "room": 400}
    assert explanation.culprit.host_name == "a"


@pytest.mark.parametrize(
    ("host", "freed", "offset", "cause"),
    [("cudaFree(a);", "cudaFree(a);", 0, "double-free"), ("a += m;", None, 16, "invalid-free")],
)
def test_a_failed_free(host, freed, offset, cause):
    host += "\ncudaFree(a );  // FAULT"
    explanation = failed("cudaFree", host, freed, call=MeasuredCall(BASE + offset))
    assert (explanation.diagnosis.cause, explanation.culprit.host_name) == (cause, "a")


@pytest.mark.parametrize(
    ("host", "grid", "block", "reason"),
    [
        ("int g = n / 128;  // FIX\nk<<<g, 128>>>(a);", 0, 128, "grid-rounds-to-0"),
        ("int t = 2 * m;  // FIX\nk<<<1, t>>>(a);", 1, 2048, "block-too-large"),
        ("int t = 256, g = (n + t - 1) / t;\nk<<<t, g>>>(a);  // FIX", 256, 2048, "swapped-launch"),
    ],
)
def test_a_refused_launch(host, grid, block, reason):
    launch = MeasuredLaunch("k", (grid, 1, 1), (block, 1, 1), 0, (), ())
    explanation = failed("cudaLaunchKernel", f"{host}  // FAULT", launch=launch)
    assert explanation.hypotheses[0].reason == reason
    assert explanation.diagnosis.fix_at.line == line_of("// FIX")


@pytest.mark.parametrize(
    ("guard", "grid", "offset", "reason"),
    [
        ("i > 0 && i < n - 1", "(n + 63) / 64", 0, "copied-border"),
        ("i < n", "n / 64", 256, "short-grid"),
        ("i < n / 2", "(n + 63) / 64", 200, "partly-written"),
    ],
)
def test_a_copy_of_what_a_kernel_left_out(guard, grid, offset, reason):
    kernel = f"__global__ void k(float* v, int n) {{ {I} if ({guard}) v[i] = 1; }}"
    host = f"{A}\nk<<<{grid}, 64>>>(a, n);\ncudaMemcpy(h, a, n * 4, cudaMemcpyDeviceToHost);"
    Path("app.cu").write_text(kernel + MAIN.format(host=host))
    record = marked(f"""
Host API memory access error at host access to {BASE:#x} of size 400 bytes
    Uninitialized access at {BASE + offset:#x} on access by cudaMemcpy source
    Saved host backtrace up to driver entry point at error
        Host Frame: main in app.cu:{line_of("cudaMemcpy")} [0x1] in app
""")
    buffers = (MeasuredBuffer(BASE, 400, "device", at(A), writes=()),)
    (explanation,) = explanations(whole_log(record), Measured(buffers=buffers))
    assert (explanation.hypotheses[0].reason, explanation.diagnosis.confidence) == (
        reason,
        "likely",
    )
    assert explanation.culprit.host_name == "a"


def line_to_edit_for_a_refused_launch():
    frames = ["launch(int) in app.cu:3 [0x1] in app", "main in app.cu:5 [0x2] in app"]
    log = whole_log(failed_call("cudaLaunchKernel", "cudaErrorInvalidConfiguration", 9, frames))
    (explanation,) = explanations(log)
    return explanation.diagnosis.fix_at.line


@pytest.mark.parametrize(("bands", "mark"), [(80, "frames = "), (2048, "main")])
def test_a_block_is_shortened_along_a_side_that_can_help_and_that_the_launcher_picks(bands, mark):
    Path("app.cu").write_text(
        """void launch(int bands) {
        const int frames = 16;
        k<<<1, dim3(bands, frames)>>>();  // FAULT
        }
        int main() { launch(BANDS); }""".replace("BANDS", str(bands))
    )
    assert line_to_edit_for_a_refused_launch() == line_of(mark)


def test_a_grid_that_is_too_tall_is_mended_at_the_grid_and_not_at_the_problems_size():
    Path("app.cu").write_text(
        """void launch(int lines) {
        dim3 grid(1, lines);  // FIX
        k<<<grid, 32>>>();
        }
        int main() { int n = 70000; float* v; cudaMalloc(&v, n); launch(n); }"""
    )
    assert line_to_edit_for_a_refused_launch() == line_of("// FIX")
