"""Compile errors that have one plain remedy, and that remedy."""

import re
from collections.abc import Iterator
from pathlib import Path

from sanitize_runner.capture import Remedy
from sanitize_runner.collect import architectures, nearby
from sanitize_runner.collect.compiler import Compiler
from sanitize_runner.collect.places import shown
from sanitize_runner.model.report import Build
from sanitize_runner.sources.symbols import demangled
from sanitize_runner.toolchain.search import wheels

_FLAGS = {
    "--extended-lambda": r"--(?:expt-)?extended-lambda",
    "--expt-relaxed-constexpr": r"--expt-relaxed-constexpr",
    "-rdc=true": r"-rdc\b|separate compilation|relocatable.device.code|extern function '_*cuda",
}
#: By the names of their C functions. The first that fits counts.
_LIBRARIES = {
    "cublasLt": r"cublasLt[A-Z]",
    "cublas": r"cublas[A-Z]",
    "curand": r"curand[A-Z]",
    "cufft": r"cufft[A-Z]",
    "cusparse": r"cusparse[A-Z]",
    "cusolver": r"cusolver(?:Dn|Sp|Rf)",
    "nvrtc": r"nvrtc[A-Z]",
    "cuda": r"cu[A-Z]",
}
_OPENMP = re.compile(r"omp_|GOMP_")
_MISSING_HEADER = re.compile(r'^(.+): No such file or directory$|cannot open source file "(.+)"')
_MISSING_SYMBOL = re.compile(r"(?:[Uu]ndefined reference to|Unresolved extern function) .([^']+)'")
_NOT_ON_THE_PLAIN_TARGET = re.compile(r"'([^']+)' not supported on \.target")
_FIRST_WITH_SPECIFIC_INSTRUCTIONS = 90
# Last of all, since a wheel may hold another version of the toolkit's own headers.
_FROM_A_WHEEL = "-Xcompiler=-idirafter"


def remedies_for(build: Build, compiler: Compiler) -> list[Remedy]:
    """Only those that the compiler does not have yet."""
    errors = [each.message for each in build.diagnostics if each.severity == "error"]
    headers = [found[1] or found[2] for each in errors if (found := _MISSING_HEADER.search(each))]
    symbols = [found[1] for each in errors if (found := _MISSING_SYMBOL.search(each))]
    names = demangled([symbol for symbol in symbols if symbol.startswith("_Z")])
    remedies = [
        *_named_flags(errors),
        _for_instruction(errors, compiler),
        *(_for_header(header, compiler) for header in headers),
        *(_for_symbol(names.get(symbol, symbol), compiler) for symbol in symbols),
    ]
    new: dict[object, Remedy] = {}
    for remedy in filter(None, remedies):
        if remedy.source or not set(remedy.flags).issubset(compiler.flags):
            new.setdefault((remedy.flags, remedy.source), remedy)
    return list(new.values())


def described(remedy: Remedy) -> str:
    added = shown(remedy.source) if remedy.source else " ".join(remedy.flags)
    return f"`{added}`, {remedy.reason}"


def _named_flags(errors: list[str]) -> Iterator[Remedy]:
    for flag, pattern in _FLAGS.items():
        if any(re.search(pattern, error) for error in errors):
            yield Remedy("which the compiler asked for", (flag,))


def _for_instruction(errors: list[str], compiler: Compiler) -> Remedy | None:
    """Only where the architecture was our choice, and a GPU here may have what was refused."""
    if compiler.has_its_architecture:
        return None
    present = architectures.present(compiler.nvcc, compiler.driver)
    able = [each for each in present if each >= _FIRST_WITH_SPECIFIC_INSTRUCTIONS]
    refused = next(filter(None, map(_NOT_ON_THE_PLAIN_TARGET.search, errors)), None)
    if not (refused and able):
        return None
    return Remedy(f"for `{refused[1]}`", tuple(architectures.only_for(f"{n}a") for n in able))


def _for_header(name: str, compiler: Compiler) -> Remedy | None:
    folders = nearby.folders_with(name, compiler.sources)
    if len(folders) == 1:
        return Remedy(f"the one folder nearby with {name}", (f"-I{shown(folders[0])}",))
    packaged = [each / "include" for each in wheels(compiler.nvcc.version)]
    packaged = [folder for folder in packaged if (folder / name).is_file()]
    if len(packaged) == 1 and not folders:
        return Remedy(f"where NVIDIA's wheel has {name}", (f"{_FROM_A_WHEEL}{packaged[0]}",))
    return None


def _for_symbol(symbol: str, compiler: Compiler) -> Remedy | None:
    if sources := nearby.sources_that_define(symbol, compiler.sources):
        reason = f"the one source nearby that defines `{symbol.partition('(')[0]}`"
        return Remedy(reason, source=sources[0]) if len(sources) == 1 else None
    if not symbol.isidentifier():
        return None
    if _OPENMP.match(symbol):
        return Remedy(f"for `{symbol}`", ("-Xcompiler=-fopenmp",))
    library = next((name for name, start in _LIBRARIES.items() if re.match(start, symbol)), None)
    return Remedy(f"for `{symbol}`", _linking(library, compiler)) if library else None


def _linking(library: str, compiler: Compiler) -> tuple[str, ...]:
    """A wheel's library goes with its headers, and has no name without a version."""
    headers = (f.removeprefix(_FROM_A_WHEEL) for f in compiler.flags if f.startswith(_FROM_A_WHEEL))
    for folder in (Path(each).with_name("lib") for each in headers):
        for file in sorted(folder.glob(f"lib{library}.so.*")):
            return (f"-L{folder}", f"-l:{file.name}", f"-Xlinker=-rpath={folder}")
    return (f"-l{library}",)
