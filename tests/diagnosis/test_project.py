"""A project of several files, with an owning buffer, device lambdas and library calls."""

from pathlib import Path

import pytest

from sanitize_runner.model.measured import Measured, MeasuredBuffer, MeasuredLaunch
from sanitize_runner.model.records import Frame
from sanitize_runner.model.values import Value
from tests.diagnosis.scene import explanations, line_of
from tests.support import BASE, marked, whole_log

FILES = {
    "include/owner.cuh": """#pragma once
template <class T> class Owner {
 public:
  explicit Owner(size_t n) : n_(n) { check(cudaMalloc(&p_, n * sizeof(T))); }
  ~Owner() { cudaFree(p_); }
  T* data() const { return p_; }
  size_t size() const { return n_; }
 private:
  T* p_ = nullptr;
  size_t n_;
};
template <class F> __global__ void each_kernel(int n, F f) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) f(i);
}
template <class F> void each(int n, F f) {
  each_kernel<<<(n + 127) / 128, 128>>>(n, f);
}
""",
    "src/ops.cu": """#include "owner.cuh"
template <class T> void differences(const Owner<T>& from, Owner<T>& to) {
  const T* f = from.data();
  T* g = to.data();
  each(from.size(), [=] __device__(int i) {
    g[i] = f[i + 1] - f[i];
  });
}
void slope(int n) {
  Owner<float> first(n);
  Owner<float> second(n);
  differences(first, second);
}
static float* weights(int n) {
  Owner<float> kept(n);
  return kept.data();
}  // freed
void weigh(int n) {
  float* w = weights(n);
  each(n, [=] __device__(int i) { w[i] = 2; });
}
void product(int n) {
  Owner<float> left(n);
  Owner<float> right(n);
  cublasSdot(handle, n, left.data(), 1, right.data(), 2, &result);
}
""",
    "main.cpp": "int main(int argc, char** argv) {\n  chosen(atoi(argv[1]));\n}\n",
}
MAIN = Frame("main", "main.cpp", 2)


@pytest.fixture(autouse=True)
def project():
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def at(mark, function="f"):
    file = next(name for name, text in FILES.items() if mark in text)
    return Frame(function, file, line_of(mark, FILES[file]))


def buffer(number, *made_by, freed_by=None):
    stack = (at("cudaMalloc"), *map(at, made_by), MAIN)
    return MeasuredBuffer(BASE + 1024 * number, 400, "device", stack, freed_by)


def explained(access, device, host, address, nearest, measured):
    def place(frame):
        return f"{frame.function}()" + (f" in {frame.file}:{frame.line}" if frame.file else "")

    lines = [
        f"Invalid __global__ {access} of size 4 bytes",
        f"    at {place(device[0]).replace('()', '()+0x10')}",
        "    by thread (99,0,0) in block (0,0,0)",
        f"    Access to {address:#x} is out of bounds",
        f"    and is 1 bytes after the nearest allocation at {nearest:#x} of size 400 bytes",
        *(f"        Device Frame: {place(each).replace('()', '()+0x10')}" for each in device[1:]),
        "    Saved host backtrace up to driver entry point at kernel launch time",
        *(f"        Host Frame: {place(each)} [0x1] in app" for each in (*host, MAIN)),
    ]
    (explanation,) = explanations(whole_log(marked("\n".join(lines))), measured)
    return explanation


def launch(**captures):
    values = [Value(name, None, "", number, is_capture=True) for name, number in captures.items()]
    arguments = (Value("n", "int", "100", 100), *values)
    return MeasuredLaunch("each_kernel", (1, 1, 1), (128, 1, 1), 0, arguments, ())


@pytest.mark.parametrize("captures", [dict(f=BASE, g=BASE + 1024), {}], ids=["named", "unnamed"])
def test_a_lambdas_overrun_is_traced_to_its_owner(captures):
    buffers = buffer(0, "first(n)"), buffer(1, "second(n)")
    device = at("f[i + 1]"), at("f(i);", "each_kernel")
    host = at("<<<"), at("each(from"), at("differences(first")
    measured = Measured(launch(**captures), buffers=buffers)
    explanation = explained("read", device, host, BASE + 400, BASE, measured)
    assert (explanation.diagnosis.cause, explanation.diagnosis.confidence) == (
        "off-by-one",
        "likely",
    )
    assert (explanation.culprit.name, explanation.culprit.host_name) == ("f", "first")


@pytest.mark.parametrize("deleter", [[], ["Deleter::operator()(void*)"]])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_an_owner_that_goes_out_of_scope_frees_its_buffer(is_recorded, deleter):
    inner = (at("cudaFree", each) for each in (*deleter, "Owner<float>::~Owner()"))
    freed_by = *inner, at("// freed"), at("w = weights"), MAIN
    buffers = (buffer(1, "kept(n)", "w = weights", freed_by=freed_by),)
    measured = Measured(launch(w=BASE + 1024), buffers=buffers) if is_recorded else None
    device, host = (at("w[i] = 2"), at("f(i);", "each_kernel")), (at("<<<"), at("w[i] = 2"))
    explanation = explained("write", device, host, BASE + 1024 + 396, BASE, measured)
    assert explanation.diagnosis.cause == "use-after-free"
    assert explanation.diagnosis.fix_at.line == at("// freed").line
    assert explanation.hypotheses[0].details["ending"] == "weights"
    assert explanation.culprit.host_name == "w"


def test_a_librarys_overrun_is_laid_to_the_call():
    measured = Measured(buffers=(buffer(0, "left(n)"), buffer(1, "right(n)")))
    device, host = [Frame("cublas::dot_kernel")], [at("cublasSdot")]
    explanation = explained("read", device, host, BASE + 1424, BASE + 1024, measured)
    assert explanation.hypotheses[0].reason == "library-call"
    assert explanation.diagnosis.fix_at.line == at("cublasSdot").line
    assert explanation.culprit.host_name == "right"
