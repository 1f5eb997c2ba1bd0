"""Whose frame a finding is put on, what it is called, and how to get its line."""

from pathlib import Path

import pytest

from sanitize_runner.formats import phrases
from tests.support import BASE, marked, needs, parsed, recorded, whole_log


def fault(at, *host, device=(), buffer=40):
    lines = [
        "Invalid __global__ read of size 4 bytes",
        f"    at {at}",
        "    by thread (1,0,0) in block (0,0,0)",
        f"    Access to {BASE + buffer:#x} is out of bounds",
        f"    and is 1 bytes after the nearest allocation at {BASE:#x} of size {buffer} bytes",
        *(f"    Device Frame: {frame}" for frame in device),
        "    Saved host backtrace up to driver entry point at kernel launch time",
        *(f"        Host Frame: {frame}" for frame in host),
    ]
    (finding,) = parsed(whole_log(marked("\n".join(lines)))).findings
    return finding


def test_a_librarys_kernel_is_shown_with_its_line():
    finding = fault("void cutlass::Kernel<cutlass::gemm::Batched<float>>(T1)+0x9 in gemm.h:80")
    assert finding.title == "Out-of-bounds read in cutlass::Kernel()"
    assert dict(phrases.facts(finding))["Kernel"] == "`cutlass::Kernel<Batched…>` at gemm.h:80"


@pytest.mark.parametrize(
    ("function", "kernel"),
    [
        ("flow::step(Grid &, int)::[lambda(int) (instance 1)]::operator ()(int) const", None),
        ("flow::step(Grid&, int)::{lambda(int)#1}::operator()(int) const", None),
        (
            "flow::step(Grid&)::{lambda()#1}::operator()() const::{lambda(int)#2}::operator()()",
            None,
        ),
        pytest.param("_ZZN4flow4stepERNS_4GridEdENKUliE_clEi", None, marks=needs("c++filt")),
        (
            "operator ()",
            "void each<(int)4, flow::step(Grid &, int)::[lambda(int) (instance 1)]>(T2)",
        ),
    ],
)
def test_a_lambda_is_named_by_the_function_around_it(function, kernel):
    finding = fault(f"{function}+0x1 in a.cu:4", device=[f"{kernel}+0x2"] if kernel else [])
    assert finding.title == "Out-of-bounds read in a lambda of flow::step()"


def test_julias_base_and_packages_are_passed_over():
    frames = ["k+0x2 in /u/.julia/packages/CUDA/x/src/device/array.jl:9", "k+0x3 in /u/my.jl:21"]
    assert fault("k+0x1 in ./essentials.jl:13", device=frames).location.line == 21


@pytest.mark.parametrize(
    "inner",
    [
        ["wrapper in <string>:2"],
        ["libcublasLt_static_4d8b33a106dceb3c [0x1] in app", "run in jit.py:7"],
        [
            "__Pyx_PyObject_Call(_object*) in core.cpp:661 [0x1] in core.so",
            "launch in context.py:6",
        ],
    ],
)
def test_the_launch_is_the_users_frame(inner):
    finding = fault("k+0x1 in k.py:4", *inner, "scale in ops.py:91", "<module> in demo.py:15")
    assert (finding.launched_at.file, finding.launched_at.line) == ("ops.py", 91)


def test_the_test_is_neither_its_helper_nor_its_harness():
    names = [
        "test_it in test_rope.py:9",
        "test_sags in test_rope.py:20",
        "test_func in harness.py:7",
    ]
    assert fault("k+0x1", *names).tests == ["test_rope.py::test_sags"]


@needs("c++filt")
def test_a_device_function_has_one_name_and_id_in_every_sanitizer():
    Path("a.cu").write_text(
        "__device__ int at(int* v) {\n  return v[10];\n}\n__global__ void k(int* v) { at(v); }\n"
    )
    names = ["at(int *)", "[clone k(int *)] at(int *)", "$_Z1kPi$_Z2atPi", "k(int *)"]
    findings = [fault(f"0x1 in a.cu:2:{name}", device=["a.cu:4:k(int *) [0x2]"]) for name in names]
    assert len({each.id for each in findings}) == 1
    assert {each.location.function.partition("(")[0] for each in findings} == {"at"}


@pytest.mark.parametrize(
    ("kernel", "host", "words"),
    [
        ("splat_90fe12ab_cuda_kernel_forward", "main [0x1] in app", "wp.config.lineinfo"),
        ("cudapy::__main__::blur", "main [0x1] in app", "lineinfo=True"),
        ("fill", "__pyx_f_4cupy_4cuda_8function__launch [0x1] in function.so", "RawKernel"),
        ("add", "launch [0x1] in __triton_launcher.cpython-312.so", "TRITON_DISABLE_LINE_INFO"),
        ("gelu", "gelu(at::Tensor) [0x1] in _C.so", "extra_cuda_cflags"),
        ("ampere_sgemm_128x64_nn", "main [0x1] in app", "NVIDIA ships"),
        ("scal_kernel", " [0x1] in libcublas.so.12", "NVIDIA ships"),
        ("fill", "main [0x1] in app", "nvcc -lineinfo"),
    ],
)
def test_the_way_to_a_line_suits_whoever_compiled_the_kernel(kernel, host, words):
    (note,) = fault(f"{kernel}+0x1", "cuLaunchKernel [0x1] in libcuda.so.1", host).notes
    assert words in note
    assert ("nvcc -lineinfo" in note) == (words == "nvcc -lineinfo")


@pytest.mark.parametrize(
    ("size", "host", "is_a_segment"),
    [
        (2 << 20, "f() [0x1] in libtorch_python.so", True),
        (20 << 20, "f() [0x1] in libtorch_python.so", True),
        (4108, "f() [0x1] in libtorch_python.so", False),
        (2 << 20, "main [0x1] in app", False),
    ],
)
def test_a_pools_segment_is_not_called_the_buffer(size, host, is_a_segment):
    finding = fault("k+0x1", host, buffer=size)
    assert ("PYTORCH_NO_CUDA_MEMORY_CACHING" in finding.diagnosis.fix) == is_a_segment
    assert (finding.buffer is None) == is_a_segment


def test_a_leak_from_python_gets_its_line_and_no_cpp_advice():
    (finding,) = recorded("cupy_raw_kernel/memcheck-deep.log").findings
    assert (Path(finding.location.file).name, finding.location.line) == ("cupy_raw_kernel.py", 7)
    assert "thrust" not in finding.diagnosis.fix
