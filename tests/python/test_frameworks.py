"""Python programs under the real recorder, with stand-ins for the driver and the frameworks."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from sanitize_runner.formats import measurements, phrases
from tests.diagnosis.scene import line_of
from tests.support import cli_json, numbers_in

PRELUDE = "import cupy, fake_gpu, triton\n"


def said(report):
    return report.runs[0].output_tail.strip()


def line(mark):
    return line_of(mark, Path("app.py").read_text())


def test_cupys_pool_is_turned_off_and_no_other_is_mentioned(check):
    report = check("import cupy; print(set(cupy.allocators.values()))")
    assert (said(report), report.verdict, report.pools_left_on) == ("{None}", "clean", [])
    [note] = [each for each in report.notes if "pool" in each]
    assert "CuPy" in note
    assert "PyTorch" not in note


def test_a_program_with_no_pool_hears_of_none(check):
    assert not [each for each in check("import fake_gpu").notes if "pool" in each]


@pytest.mark.parametrize(
    ("script", "options"),
    [("import cupy", ["--keep-allocator"]), ("import cupy; cupy.cuda.set_allocator(id)", [])],
)
def test_a_pool_that_stayed_on_stands_beside_the_verdict(check, script, options):
    report = check(f"{script}; print(cupy.allocators['device'])", *options)
    assert (said(report) != "None", report.pools_left_on) == (True, ["CuPy"])
    assert "CuPy" in phrases.headline(report)


def test_a_pool_that_a_variable_left_on_is_named_only_if_it_is_used(check):
    switch = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "0"}
    assert check("import torch", **switch).pools_left_on == ["PyTorch"]
    assert check("import cupy", **switch).pools_left_on == []


@pytest.mark.parametrize(
    ("mode", "options", "has_graphs", "is_told"),
    [
        ("reduce-overhead", [], False, True),
        ("reduce-overhead", ["--keep-allocator"], True, False),
        ("default", [], False, False),
    ],
)
def test_torch_compile_makes_no_graph_with_the_pool_off(check, mode, options, has_graphs, is_told):
    report = check(f"import torch; print(any(torch.compile({mode!r}).config.values()))", *options)
    assert (said(report), any("graphs" in e for e in report.notes)) == (str(has_graphs), is_told)


@pytest.mark.parametrize(
    ("flags", "call", "is_told"),
    [
        (["-I"], "launch('k', 1, 32, 0)", True),
        (["-I"], "driver.cuInit(0)", False),
        ([], "launch('k', 1, 32, 0)", False),
    ],
)
def test_a_python_that_launches_out_of_our_reach_is_owned_up_to(check, flags, call, is_told):
    script = f"import sys; sys.path.append('../site-packages'); import fake_gpu; fake_gpu.{call}"
    report = check(script, python=(sys.executable, *flags))
    assert (said(report), any("PYTHONPATH" in note for note in report.notes)) == ("", is_told)


def test_no_gpu_stays_no_gpu_under_the_sanitizer(check):
    script = "import os; print(os.environ['CUDA_VISIBLE_DEVICES'])"
    assert said(check(script, CUDA_VISIBLE_DEVICES="")) == "-1"


def test_the_environments_own_sitecustomize_still_runs(check, tmp_path):
    (tmp_path / "site-packages/sitecustomize.py").write_text("WHOSE = 'theirs'")
    report = check("import sitecustomize, cupy; print(sitecustomize.WHOSE, cupy.allocators)")
    assert said(report) == "theirs {'device': None, 'pinned': None}"


def test_a_framework_that_has_changed_still_runs_and_its_pool_counts_as_on(check):
    Path("warp.py").touch()
    report = check("import warp; print('ran')")
    assert "cannot set warp up" in said(report)
    assert ("ran" in said(report), report.pools_left_on) == (True, ["Warp"])


OVERRUN = """
def make(n):
    made = cupy.ndarray(n)  # HELPER
    return made

class Layer:
    def __init__(self):
        self.weight = cupy.ndarray(8, 4)  # FIELD

def fault(array):
    fake_gpu.launch("k", 1, 64, array.data.ptr)
    fake_gpu.overrun("write", "k", "k.cu", 3, array, [(0, 32, 32)])

def spread():
    wide = [  # SPREAD
        1,
        cupy.ndarray(2, 16),
    ][1]
    return wide

earlier = cupy.ndarray(32)
del earlier  # the next one gets its address
"""


@pytest.mark.parametrize(
    ("script", "words", "mark"),
    [
        ("y = cupy.ndarray(32)  # TOP\nalias = y\nfault(alias)", "`y`, float32[32]", "# TOP"),
        ("x = make(32)\nfault(x)", "`made`, float32[32]", "# HELPER"),
        ("fault(Layer().weight)", "`self.weight`, float32[8, 4]", "# FIELD"),
        ("fault(spread())", "`wide`, float32[2, 16]", "# SPREAD"),
        ("fault(cupy.ndarray(32))", "`array`, float32[32]", None),
    ],
)
def test_a_buffer_has_its_name_shape_and_line(check, script, words, mark):
    [finding] = check(PRELUDE + OVERRUN + script, "--log-dir", "logs").findings
    assert measurements.buffer_in_words(finding.buffer).startswith(f"{words} (128 bytes)")
    assert (finding.allocated_at and finding.allocated_at.line) == (mark and line(mark))
    assert cli_json("parse", "logs").findings[0].buffer == finding.buffer


def test_a_function_whose_asserts_pytest_rewrote_is_followed(check):
    script = """
def test_it():
    y = cupy.ndarray(32)  # TEST
    assert y is not None
    fault(y)

if __name__ == "__main__":
    import pytest
    pytest.main(["-q", "-p", "no:cacheprovider", __file__])"""
    [finding] = check(PRELUDE + OVERRUN + script).findings
    assert (finding.buffer.name, finding.allocated_at.line) == ("y", line("# TEST"))


def test_looking_at_a_tensor_does_not_keep_it_alive(check):
    script = """import weakref
def f():
    x = cupy.ndarray(4)
    alive = weakref.ref(x)
    del x
    print(alive())
f()"""
    assert said(check(PRELUDE + script)) == "None"


def test_threads_that_share_a_variable_lose_no_update(check):
    script = """import sys, threading
def count():
    total, lock, table, x = 0, threading.Lock(), [1], cupy.ndarray(4)
    def add(i=0):
        nonlocal total
        for _ in range(3000):
            with lock:
                total += table[i]
    sys.setswitchinterval(1e-6)
    threads = [threading.Thread(target=add) for _ in range(3)]
    for each in threads: each.start()
    for each in threads: each.join()
    return total
def names(x):
    y = cupy.ndarray(4)
    for name in locals(): pass
print(count(), names(1))"""
    assert said(check(PRELUDE + script)) == "9000 None"


def test_comprehensions_keep_their_variables(check):
    script = """def f():
    x = cupy.ndarray(4)
    return [(n, cupy.ndarray(4).nbytes) for n in range(2)]
print([(n, cupy.ndarray(4).nbytes) for n in range(2)] == f() == [(0, 16), (1, 16)])"""
    assert said(check(PRELUDE + script)) == "True"


def test_tracing_pauses_while_the_gpu_is_left_alone(check):
    script = """import sys
for i in range(30000): pass
print(sys._getframe().f_trace_lines)
first = cupy.ndarray(8)
y = cupy.ndarray(32)  # TOP
fault(y)"""
    report = check(PRELUDE + OVERRUN + script)
    assert (said(report), report.findings[0].allocated_at.line) == ("False", line("# TOP"))


def test_a_tracer_that_was_there_first_keeps_its_place(check):
    script = "import sys\nmine = lambda *_: None\nsys.settrace(mine)\nimport cupy\n"
    assert said(check(script + "print(sys.gettrace() is mine)")) == "True"


DIFF = """
SOURCE = r'''
extern "C" __global__ void diff(const float* x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;  // Δ
    if (i < 1000) out[i] = x[i + 1] - x[i];  // FAULT
}'''
"""


@pytest.mark.parametrize(
    ("code", "is_placed"),
    [
        ("SOURCE", True),
        ("SOURCE.replace('int n', 'long n')", True),
        ("'__device__ float one() { return 1; }\\n' + SOURCE", False),
        ("SOURCE.replace('x[i', 'x[ i').replace('int ', 'long ')", False),
    ],
    ids=["as written", "filled in", "joined", "generated"],
)
def test_a_kernel_in_a_string_is_compiled_with_its_place(check, code, is_placed):
    # The stand-in's `compiled` is a library's frame, which the real `RawKernel` has none of.
    call = f"cupy._core.raw._get_raw_module({code}, None, (), 'nvrtc')"
    text, options = json.loads(
        said(check(f"{PRELUDE}{DIFF}import json; print(json.dumps({call}))"))
    )
    assert options == ["-lineinfo"]
    directive = f'#line {line("SOURCE = ")} "{Path.cwd()}/app.py"\n'
    assert text.startswith(directive) if is_placed else "#line" not in text


def test_cupys_own_kernels_are_compiled_as_ever(check):
    assert said(check(f"{PRELUDE}{DIFF}print(cupy.compiled(SOURCE) == (SOURCE, ()))")) == "True"


@pytest.mark.parametrize(
    ("access", "cause", "mended"),
    [
        ("if (i < 1000) y = x[i + 1] - x[i];", "off-by-one", None),
        ("if (i <= 1000) y = x[i];", "off-by-one", "if (i < 1000) y = x[i];"),
    ],
)
def test_a_kernel_in_a_string_is_replayed(check, access, cause, mended):
    thread = 232 if mended else 231
    script = f"""{PRELUDE}{DIFF.replace("if (i < 1000) out[i] = x[i + 1] - x[i];", access)}
values = cupy.ndarray(1000)
fake_gpu.launch("diff", 4, 256, values.data.ptr)
fake_gpu.overrun("read", "diff", __file__, 6, values, [(3, {thread}, 1000)])
"""
    [finding] = check(script).findings
    assert (finding.diagnosis.cause, finding.diagnosis.confidence) == (cause, "likely")
    assert (finding.buffer.name, finding.buffer.passed_as) == ("values", "x")
    assert finding.location.source.lines[0] == "SOURCE = r'''"
    if mended:
        assert mended in patched(finding)


def patched(finding):
    assert finding.patch.status == "untested"
    subprocess.run(["patch", "-p1"], input=finding.patch.diff.encode(), check=True)
    text = Path("app.py").read_text()
    compile(text, "app.py", "exec")
    return text


def triton_script(body, access, shape, threads, arguments="781, 781"):
    return f"""{PRELUDE}
@triton.jit
def k(out_ptr, in_ptr, BLOCK, stride, n_cols):
    row = tl.program_id(0)
    cols = tl.arange(0, BLOCK)
    {body}

x = cupy.ndarray(*{shape})
y = cupy.ndarray(*{shape})
k[({shape[0] if shape[1:] else 1},)](y, x, 1024, {arguments})
line = next(n for n, text in enumerate(open(__file__), 1) if "# FAULT" in text)
fake_gpu.overrun("{access}", "k", __file__, line, {"y" if access == "write" else "x"}, {threads})
"""


LAST_ROW = [(63, t, 63 * 781 + 768 + t) for t in range(13, 40)]
LOAD = "v = tl.load(in_ptr + row * stride + cols"
STORE = "tl.store(out_ptr + row * stride + cols, v"


@pytest.mark.parametrize(
    ("body", "access", "mended"),
    [
        (
            f"mask = cols < n_cols\n    {LOAD}, mask=mask)\n    {STORE})  # FAULT",
            "write",
            f"{STORE}, mask=mask)",
        ),
        (f"{LOAD})  # FAULT\n    {STORE}, cols < n_cols)", "read", f"{LOAD}, mask=cols < n_cols)"),
        (
            f"{LOAD}, cols < n_cols)\n    {STORE}, mask=row >= 0)  # FAULT",
            "write",
            f"{STORE}, mask=(row >= 0) & (cols < n_cols))",
        ),
        # What the skipped lanes should give the sum is the author's to say.
        (f"{LOAD})  # FAULT\n    {STORE} / tl.sum(v), cols < n_cols)", "read", None),
        # The mask is not there yet at the load.
        (f"{LOAD})  # FAULT\n    mask = cols < n_cols\n    {STORE}, mask=mask)", "read", None),
    ],
)
def test_triton_is_replayed_with_its_constants_and_gets_its_mask(check, body, access, mended):
    [finding] = check(triton_script(body, access, (64, 781), LAST_ROW)).findings
    assert finding.diagnosis.cause == "missing-bounds-check"
    assert (finding.diagnosis.confidence, finding.buffer.shape) == ("likely", [64, 781])
    assert {each.name: each.value for each in finding.launch.arguments}["BLOCK"] == 1024
    assert mended in patched(finding) if mended else not finding.patch


def test_with_no_other_mask_the_length_gives_one(check):
    body = "tl.store(out_ptr + cols, 0)  # FAULT"
    threads = [(0, t, 768 + t) for t in range(13, 40)]
    [finding] = check(triton_script(body, "write", (781,), threads, "1, 781")).findings
    assert "tl.store(out_ptr + cols, 0, mask=cols < n_cols)" in patched(finding)


def test_numba_gets_lines_and_is_replayed_with_its_arrays(check):
    script = """import fake_gpu
from numba import cuda

@cuda.jit(lineinfo=False)
def saxpy(a, x, y, out):
    i = cuda.grid(1)
    out[i] = a * x[i] + y[i]

print(saxpy.targetoptions)
first, second, result = (cuda.DeviceNDArray(1000) for _ in range(3))
saxpy[4, 256](2.0, first, second, result)
fake_gpu.overrun("read", "saxpy", __file__, 7, second, [(3, t, 768 + t) for t in range(232, 256)])
"""
    report = check(script)
    assert said(report) == "{'lineinfo': True}"
    [finding] = report.findings
    assert finding.diagnosis.cause == "missing-bounds-check"
    assert (finding.buffer.name, finding.buffer.passed_as) == ("second", "y")
    assert finding.allocated_at.line == 10


@pytest.mark.parametrize(
    ("lookup", "limit"),
    [
        ("F.embedding(ids, table)", 128),
        ("F.cross_entropy(table, ids)", 64),
        ("table.gather(1, ids[:, None])", 64),
        ("torch.gather(table, index=ids, dim=-2)", 128),
        ("table[ids]", 128),
        ("table.shape = 4, 2048\ntable[ids]", 4),
        ("F.embedding(ids[slices], table)", 128),
        ("table[:, 0].gather(0, ids)", None),
        ("table[slices]; other[ids]", None),
        ("pair = ids, ids\ntable[pair]", None),
        ("table[slices].gather(1, ids)", None),
    ],
)
def test_a_failed_lookup_has_its_limit_or_none(check, lookup, limit):
    script = "import torch, torch.nn.functional as F\nslices = slice(2)\n"
    script += "table, other, ids = torch.Tensor(128, 64), torch.Tensor(9), torch.Tensor(130)\n"
    [finding] = check(script + lookup).findings
    assert numbers_in(finding.diagnosis.summary) == ([limit] if limit else [])


@pytest.mark.parametrize("error", [0, 719])
def test_waiting_for_the_gpu_tells_whether_its_context_lives(error):
    stubs = "cuCtxGetCurrent cuCtxPushCurrent_v2 cuCtxPopCurrent_v2 cuDevicePrimaryCtxRelease_v2"
    Path("driver.c").write_text(
        "".join(f"int {name}() {{ return 0; }}" for name in stubs.split())
        + "int last; int cuDeviceGetCount(int *n) { *n = 3; return 0; }"
        "int cuDevicePrimaryCtxGetState(int d, int *f, int *on) { *on = d == 1; return 0; }"
        "int cuDevicePrimaryCtxRetain(void *c, int d) { if (d != 1) __builtin_trap(); return 0; }"
        f"int cuCtxSynchronize() {{ return {error}; }}"
    )
    compile_ = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "driver.c", "-o", "cuda.so"]
    subprocess.run(compile_, check=True)
    probe = "import ctypes; from sanitize_runner.guest.device import settle\n"
    probe += "print(settle()); ctypes.CDLL('./cuda.so'); print(settle())"
    done = subprocess.check_output([sys.executable, "-c", probe], text=True)
    assert done.split() == ["True", str(not error)]
