"""Which frames belong to the toolkit, a library or the interpreter rather than to the user."""

import re
from functools import lru_cache

from sanitize_runner.model.names import base_name, qualified_name
from sanitize_runner.model.records import Frame


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


_FOLDERS = _any_of(
    r"^/(?:usr/(?:local/)?(?:include|lib\w*|cuda[^/]*)|opt/(?:cuda[^/]*|nvidia|pgi))/",
    r"NVIDIA GPU Computing Toolkit|Microsoft Visual Studio|/vctools/",
    r"/targets/[^/]+/include/|/include/(?:c\+\+|cccl|crt|cub|cuda|thrust|cooperative_groups)/",
    r"/(?:site|dist)-packages/|/lib/python\d|^<(?:frozen |unknown>)|/_sanitize_runner/",
    r"(?:^|/)aten/src/(?:ATen|THC\w*)/|(?:^|/)(?:libsanitizer|sysdeps|csu)/|/\.triton/",
    r"tmpxft_|\.cudafe\d",
    r"/(?:Objects|Python|Modules)/[\w/]+\.[ch]$|/Include/internal/|\.p(?:yx|xd|xi)$",
    r"/\.julia/(?:packages|artifacts)/|/share/julia/|/(?:CUDA|LLVM|GPUArrays)(?:\.jl)?/src/",
)
#: What `torch.compile` generates, wherever its cache is.
_COMPILED = _any_of(r"(?:^|/)c[a-z2-7]{51}\.py$|/torchinductor_|^<eval_with_key>")
# Julia prints the files of Base with no folder of the machine.
_JULIAS_BASE = _any_of(
    r"(?:\./)?(?:(?:special|strings|compiler)/\w+|[Bb]ase\w{0,9}|boot|essentials|pointer|tuple"
    r"|(?:abstract|sub|reshaped|reinterpret|bit)?array(?:math)?|genericmemory|multidimensional"
    r"|indices|range|broadcast|reduce(?:dim)?|iterators|generator|ntuple|namedtuple|refvalue"
    r"|int|intfuncs|float|bool|complex|number|math|fastmath|operators|promotion|simdloop)\.jl|none"
)
# For logs that give base names only.
_HEADERS = _any_of(
    r"(?:device|sm_\d+|math|vector|texture|surface|common)_\w*"
    r"(?:functions|intrinsics|rt)\w*\.h(?:pp)?",
    r"cuda_(?:runtime\w*|fp\d+|bf16|pipeline\w*|awbarrier\w*|device_runtime_api)\.h(?:pp)?",
    r"(?:curand_\w+|cooperative_groups|mma|stl_\w+|new_allocator|alloc_traits)\.h(?:pp)?",
)
_NAMESPACES = _any_of(
    r"(?:std|__gnu_cxx|thrust|cub|cuda|nvcuda|cooperative_groups|cutlass|cute|Kokkos)::",
    r"(?:at|c10|torch|pybind11|xla|stream_executor|tensorflow|rmm|testing|Catch)::",
    r"triton_(?:poi|red|per|tem)_",
    r"__(?:cuda|nv_|internal_|assert|device_stub|wrapper__device_stub|libc_|[pP]yx_|interceptor_)",
)
# A user may well write `cudaCheck` or `malloc`, so these count only where no source is named.
_DEVICE_RUNTIME = _any_of(r"(?:malloc|free|memcpy|memset|vprintf|Internal)$")
_ENTRY_POINTS = _any_of(
    r"cu(?:da|blas|dnn|fft|rand|solver|sparse)?[A-Z]|libcudart_static|lib\w+_static_[0-9a-f]{8}|_?Py[A-Z_]",
    r"nccl[A-Z]|p2p(?:Map|\w+Connect)$|uc[tps]_|P?MPI_|ompi_|opal_|julia_\w+_\d+$",
    r"(?:_start|start_thread|clone3?)$",
)
_MODULES = _any_of(
    r"lib(?:cuda|cudart|c|m|dl|rt|pthread|stdc\+\+|gcc_s|gomp|ffi|asan|python[\d.]*)[.-]",
    r"libcu(?:blas|dnn|fft|rand|solver|sparse)|libnv(?:idia|rtc|JitLink|shmem|infer)",
    r"lib(?:nccl|torch|c10|uc[tpsm]|mpi|mca|open-pal|jvm|julia|acc(?:nc|cuda|host))[._-]",
    r"_?cutlass_ir|libcute_dsl|(?:lib)?sanitizer-(?:coll|publ)|ld-linux|_ctypes",
    r"(?:python[\d.]*|julia)(?:\.exe|\.dll)?$",
    r"(?:__triton_launcher|cuda_utils|(?:cy)?runtime|c?[yc]?driver|ccuda|memory)\.cpython",
    r"(?i:nvcuda|cudart|kernel32|kernelbase|ntdll|ucrtbase|msvc)\w*\.(?i:dll)",
)
_PYTHON = _any_of(r"(?:lib)?python[\d.]*(?:$|\.)")
_CUDA_ITSELF = _any_of(r"cu(?:da)?[A-Z]|libcudart_static|__cuda|__device_stub|__wrapper__device")
_CUDA_MODULES = _any_of(r"libcuda(?:rt)?\.|(?:lib)?sanitizer-|nvcuda|cudart")


@lru_cache(maxsize=8192)
def is_library(frame: Frame) -> bool:
    name = qualified_name(frame.function or "")
    path = (frame.file or frame.module or "").replace("\\", "/")
    if _FOLDERS.search(path) or _COMPILED.search(path) or _NAMESPACES.match(name):
        return True
    if path == "<string>":  # a wrapper made with `exec`, unless it is `python -c` or a kernel
        return frame.pc is None and name != "<module>"
    if frame.module and _MODULES.match(base_name(frame.module)):
        return True
    if frame.file:
        return bool(_HEADERS.fullmatch(path) or _JULIAS_BASE.fullmatch(path))
    is_on_the_device = frame.pc is not None and not frame.module
    return bool(_DEVICE_RUNTIME.match(name) or (_ENTRY_POINTS.match(name) and not is_on_the_device))


def is_python(frame: Frame) -> bool:
    """Python code, or its interpreter."""
    return (frame.file or "").endswith(".py") or bool(_PYTHON.match(base_name(frame.module or "")))


def is_generated_by_torch(frame: Frame) -> bool:
    return _COMPILED.search((frame.file or "").replace("\\", "/")) is not None


def is_pytorchs(frame: Frame) -> bool:
    """In one of its own kernels, written or generated."""
    file, name = (frame.file or "").replace("\\", "/"), qualified_name(frame.function or "")
    return "aten/src/" in file or name.startswith("at::") or is_generated_by_torch(frame)


def is_cuda_itself(frame: Frame) -> bool:
    """The driver, the runtime and nvcc's stubs: the frames between a caller and the GPU."""
    if _CUDA_MODULES.match(base_name(frame.module or "")):
        return True
    return is_library(frame) and bool(_CUDA_ITSELF.match(qualified_name(frame.function or "")))
