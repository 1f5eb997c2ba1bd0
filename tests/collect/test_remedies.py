import sys
from pathlib import Path

import pytest

from sanitize_runner.collect.compiler import Compiler
from sanitize_runner.collect.remedies import remedies_for
from sanitize_runner.model.report import Build, CompilerDiagnostic
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.toolchain.nvcc import Nvcc
from tests.support import bad_access, needs, reasons, whole_log
from tests.support.stand_in_trials import checked, edit, output_of, write

CALLS = '#include <stdio.h>\n#include "word.h"\nint main() { puts(word()); }\n'
DEFINES = 'const char* word() { return "broken"; }\n'
DECLARES = "const char* word();\n"


def remedies(*errors, flags=()):
    """What would be added for app/main.cu."""
    write({"app/main.cu": ""})
    nvcc, sources = Nvcc(Path("nvcc"), "13.0"), [Path("app/main.cu")]
    diagnostics = [CompilerDiagnostic(severity="error", message=each) for each in errors]
    build = Build(name="", command=[], succeeded=False, seconds=0, diagnostics=diagnostics)
    found = remedies_for(build, Compiler(nvcc, sources, flags, None, Path(), SourceTree()))
    return [each.source.name if each.source else " ".join(each.flags) for each in found]


def undefined(symbol):
    return f"undefined reference to `{symbol}'"


@needs("nvcc")
def test_remedies_are_told_and_reach_later_builds_but_not_the_job(sanitizer):
    write({"main.cpp": CALLS, "include/word.h": DECLARES, "word.cpp": DEFINES})
    sanitizer.plays(whole_log(bad_access()))
    done = sanitizer.run("main.cpp")
    assert "adding `-Iinclude`" in done.stderr
    mended = sanitizer.report("main.cpp")
    assert [(b.name, b.succeeded) for b in mended.builds] == [("optimised", True), ("debug", True)]
    assert [note.split("`")[1] for note in mended.notes if "we added" in note] == [
        "-Iinclude",
        "word.cpp",
    ]
    write({"main.cpp": "int main() {}"})
    assert sanitizer.report("main.cpp").runs[0].coverage.job == mended.runs[0].coverage.job


@needs("nvcc")
def test_remedies_reach_trials(sanitizer):
    write({"main.cpp": CALLS, "include/word.h": DECLARES, "word.cpp": DEFINES})
    sanitizer.plays("clean/memcheck-deep.log", runs=True)
    with checked(sanitizer, "main.cpp", tool="memcheck") as (trials, _, _):
        assert output_of(trials.run([edit("word.cpp")])[0]) == "mended\n"


@needs("nvcc")
def test_with_several_candidates_the_error_and_its_hint_stay(sanitizer):
    write({"main.cpp": CALLS, "a/word.h": DECLARES, "b/word.h": DECLARES})
    report = sanitizer.report("main.cpp")
    assert (reasons(report), report.notes) == (["build-failed"], [])
    assert "`-I DIR`" in report.builds[0].diagnostics[0].hint


@needs("nvcc")
@pytest.mark.parametrize(
    ("source", "added"),
    [
        ("void f() { auto g = [] __device__ () {}; }", "--extended-lambda"),
        (
            "constexpr int f(int n) { return n; }\n__global__ void k(int* v) { *v = f(*v); }",
            "--expt-relaxed-constexpr",
        ),
        ("__global__ void a() {}\n__global__ void b() { a<<<1, 1>>>(); }", "-rdc=true"),
        ("#include <omp.h>\nint n = omp_get_max_threads();", "-Xcompiler=-fopenmp"),
        ("__device__ int f(int);\n__global__ void k(int* v) { *v = f(1); }", "other.cu"),
    ],
)
def test_what_the_real_compiler_says_is_understood(sanitizer, source, added):
    write({"a.cu": source + "\nint main() {}", "other.cu": "__device__ int f(int n) { return n; }"})
    report = sanitizer.report("--tool", "memcheck", "a.cu")
    assert report.verdict == "clean"
    assert [note.split("`")[1] for note in report.notes if "we added" in note] == [added]


@pytest.mark.parametrize(
    ("symbols", "expected"),
    [
        (["cublasCreate_v2", "cublasSgemm_v2", "cublasLtMatmul"], ["-lcublas", "-lcublasLt"]),
        (["curandGenerate", "cufftPlan1d"], ["-lcurand", "-lcufft"]),
        (["cusparseCreate", "cusolverDnCreate", "cuInit"], ["-lcusparse", "-lcusolver", "-lcuda"]),
        (["cuMine(int)", "cube", "main"], []),
    ],
)
def test_a_library_is_known_by_its_functions(symbols, expected):
    assert remedies(*map(undefined, symbols)) == expected


def test_nothing_is_added_twice():
    assert remedies(undefined("cuInit"), flags=["-lcuda"]) == []


@pytest.mark.parametrize(
    ("files", "header", "expected"),
    [
        (["app/inc/lib/a.h"], "lib/a.h", ["-Iapp/inc"]),
        (["app/inc/a.h", "other/a.h"], "a.h", ["-Iapp/inc"]),
        (["common/a.h", "other/a.h"], "a.h", ["-Icommon"]),
        (["other/a.h"], "a.h", ["-Iother"]),
        (["one/a.h", "other/a.h"], "a.h", []),
        (["app/inc/a.h"], "lib/a.h", []),
        (["../far/a.h"], "a.h", []),
    ],
)
def test_a_header_is_taken_from_the_one_nearest_folder(files, header, expected):
    write(dict.fromkeys(files, ""))
    assert remedies(f"{header}: No such file or directory") == expected


def test_nothing_is_taken_from_around_a_home_folder(monkeypatch):
    write({"app/downloads/a.h": "", "app/b.cu": "void f() {}"})
    monkeypatch.setenv("HOME", str(Path("app").resolve()))
    assert remedies("a.h: No such file or directory", undefined("f()")) == []


@pytest.mark.parametrize(
    ("symbol", "a", "b", "expected"),
    [
        ("f(int)", "void f(int) {}", "void f(int);\nvoid g() { f(1); }", ["a.cu"]),
        ("f(int)", "void f(int) {}", "void f(int) {}", []),
        ("f(int)", "void f(int) {}\nint main() {}", "// void f(int) {}", []),
        ("f(int)", "static void f(int) {}", "void f(int) {}", ["b.cpp"]),
        ("B::f()", "void A::f() { B b; }", "void B::f() {}", ["b.cpp"]),
        ("count", "extern int count;", "int count = 1;", ["b.cpp"]),
    ],
)
def test_a_symbol_is_taken_from_the_one_sibling_that_defines_it(symbol, a, b, expected):
    write({"app/a.cu": a, "app/b.cpp": b})
    assert remedies(undefined(symbol)) == expected


def test_a_library_that_the_toolkit_lacks_is_taken_from_its_wheel(monkeypatch, tmp_path):
    wheel = tmp_path / "packages/nvidia/cu13"
    write({wheel / "include/cufft.h": "", wheel / "lib/libcufft.so.12": ""})
    write({wheel.with_name("cufft") / "include/cufft.h": ""})  # for CUDA 12
    monkeypatch.setattr(sys, "path", [str(tmp_path / "packages")])
    flags = remedies("cufft.h: No such file or directory")
    assert flags == [f"-Xcompiler=-idirafter{wheel}/include"]
    assert remedies(undefined("cufftPlan1d"), flags=flags) == [
        f"-L{wheel}/lib -l:libcufft.so.12 -Xlinker=-rpath={wheel}/lib"
    ]
