"""What the stand-ins for the frameworks share: the recorder's fake driver, and the stand-in log."""

import ctypes
import os
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

driver = ctypes.CDLL("libcuda.so.1")


class _Kernel(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("is_library_kernel", c_int))


def allocate(size):
    address = c_uint64()
    driver.cuMemAlloc_v2(byref(address), c_size_t(size))
    return address.value


def free(address):
    driver.cuMemFree_v2(c_uint64(address))


def launch(name, blocks, threads, address):
    values = c_uint64(address), c_int(0)
    pointers = (c_void_p * 2)(*map(ctypes.addressof, values))
    kernel = _Kernel(name.encode(), 0)
    driver.cuLaunchKernel(byref(kernel), blocks, 1, 1, threads, 1, 1, 0, None, pointers, None)


def overrun(access, kernel, file, line, array, threads):
    """`threads` are a block, a thread and the element that it went to."""
    start, size = array.data.ptr, array.nbytes
    for block, thread, element in threads:
        _log(f"""\
========= Invalid __global__ {access} of size 4 bytes
=========     at {kernel}+0xa0 in {file}:{line}
=========     by thread ({thread},0,0) in block ({block},0,0)
=========     Access to {start + 4 * element:#x} is out of bounds
=========     and is {4 * element - size + 1} bytes after the nearest allocation at {start:#x} \
of size {size} bytes
""")


def fail_an_assertion(operation):
    """With the frame by which the recorder marks a launch."""
    launch("k", 1, 32, 0)
    run = Path(os.environ["SANITIZE_RUNNER_RECORDING"], "run").read_bytes()
    _log(f"""\
========= Warp assert
=========     at __assertfail+0x19a0
=========     by thread (0,0,0) in block (0,0,0)
=========     Saved host backtrace up to driver entry point at kernel launch time
=========         Host Frame: sanitize_runner_tag_{run[0]:02x} [0x1] \
in libsanitize-runner-recorder.so
=========         Host Frame: at::_ops::{operation}::call() [0x1] in libtorch_cpu.so
""")


def _log(record):
    with Path(os.environ["STAND_IN_LOG"]).open("a") as log:
        log.write(f"{record}========= \n")
