from pathlib import Path

import pytest

import sanitize_runner
from sanitize_runner.collect.compiler import Compiler
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.toolchain.gpu import Driver, Gpu
from sanitize_runner.toolchain.nvcc import Nvcc
from tests.support import PROGRAMS, needs, reasons
from tests.support.gpus import GTX_1080, H100, plug_in

MAIN = "int main() {}\n"
WGMMA = '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }\n' + MAIN


@needs("nvcc")
@pytest.mark.parametrize(
    ("source", "options", "line", "hint"),
    [
        ("global void k(int* v) {}\n" + MAIN, [], 1, "two underscores"),
        ("#include <cstdio>\nint main() { puts(“hi”); }\n", [], 2, "curly quotes"),
        ("#include\n" + MAIN, [], 1, "name is gone"),
        ("#include <cutil.h>\n" + MAIN, [], 1, "samples"),
        ("__global__ void k() {}\n", [], None, "no `main`"),
        (MAIN, ["--arch", "sm_20"], None, "dropped"),
        (WGMMA, ["--arch", "sm_90"], None, "sm_90a"),
    ],
)
def test_a_compile_error_gives_a_report_with_a_hint(sanitizer, source, options, line, hint):
    Path("my repro.cu").write_text(source)
    report = sanitizer.report("my repro.cu", *options)
    first = report.builds[0].diagnostics[0]
    assert (report.exit_code, reasons(report), sanitizer.calls) == (3, ["build-failed"], [])
    assert hint in first.hint
    assert (first.location and (first.location.file, first.location.line)) == (
        line and ("my repro.cu", line)
    )


@needs("nvcc")
def test_warnings_stay_and_the_users_folder_is_left_alone(sanitizer):
    Path("include").mkdir()
    Path("include/n.h").write_text("static_assert(N == 3);\n")
    Path("a.cu").write_text("#include <n.h>\n__global__ void k() { int unused; }\n" + MAIN)
    report = sanitizer.report("-I", "include", "a.cu", "-DN=3", "-lm", "--tool", "memcheck")
    assert report.verdict == "clean"
    assert [(d.severity, d.location.line) for d in report.builds[0].diagnostics] == [("warning", 2)]
    assert sorted(path.name for path in Path().iterdir()) == ["a.cu", "include"]


@needs("nvcc")
def test_several_sources_are_linked_with_relocatable_device_code(sanitizer):
    sources = sorted((PROGRAMS / "optimised_only").glob("*.cu"))
    assert sanitizer.report("--tool", "memcheck", *sources).builds[0].succeeded


@pytest.mark.parametrize(
    ("architectures", "flags", "expected"),
    [
        ([90, 90], [], ["-arch=sm_90"]),
        ([], [], ["-arch=native"]),
        ([90, 80], [], [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 90)]),
        ([90], ["-arch=sm_75"], ["-arch=sm_75"]),
        ([61, 90], [], ["-arch=sm_90"]),
        ([61], [], ["-arch=sm_61"]),
        ([90], ["--gpu-architecture", "sm_100f"], ["-gencode=arch=compute_100f,code=sm_100f"]),
    ],
)
def test_it_builds_for_the_gpus_present_unless_told(architectures, flags, expected):
    driver = Driver(gpus=tuple(Gpu("GPU", "id", each) for each in architectures))
    nvcc = Nvcc(Path("nvcc"), "13", frozenset({75, 80, 90}))
    compiler = Compiler(nvcc, [Path("a.cu")], flags, driver, Path("out"), SourceTree())
    assert [word for word in compiler.command("optimised") if "arch" in word] == expected


def checked(sanitizer, **settings):
    settings = sanitize_runner.Settings(sanitizer=sanitizer.path, tool=["memcheck"], **settings)
    return sanitize_runner.run("a.cu", settings)


@needs("nvcc")
def test_what_ptxas_says_is_kept_without_its_temporary_file(sanitizer):
    Path("a.cu").write_text('__global__ void k() { asm volatile("bogus;"); }\n' + MAIN)
    (error,) = checked(sanitizer).builds[0].diagnostics
    assert (error.severity, error.location) == ("error", None)
    assert "'bogus'" in error.message


@needs("nvcc")
@pytest.mark.parametrize("arch", [None, "sm_90a"])
def test_hoppers_own_instructions_build_beside_an_old_card(sanitizer, monkeypatch, arch):
    plug_in(monkeypatch, GTX_1080, H100)
    Path("a.cu").write_text(WGMMA)
    report = checked(sanitizer, arch=arch)
    assert report.verdict == "clean"
    assert "-gencode=arch=compute_90a,code=sm_90a" in report.builds[0].command


@needs("nvcc")
@pytest.mark.parametrize("variable", ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"])
def test_flags_from_the_environment_are_heeded_and_recorded(sanitizer, monkeypatch, variable):
    plug_in(monkeypatch, H100)
    Path("a.cu").write_text(MAIN)
    plain = checked(sanitizer)
    monkeypatch.setenv(variable, "-G -arch=sm_80 -DKEY=hush")
    report = checked(sanitizer)
    assert report.environment.variables[variable] == "-G -arch=sm_80 -DKEY=hush"
    assert {"-lineinfo", "-arch=sm_90"}.isdisjoint(report.builds[0].command)
    assert report.runs[0].coverage.job != plain.runs[0].coverage.job
    assert "hush" not in checked(sanitizer, redact=True).model_dump_json()
