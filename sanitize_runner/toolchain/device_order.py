"""Prints the UUID of each GPU, in the order in which CUDA numbers them.

It runs by itself, because a process that has started CUDA leaves its forks unable to use it.
"""

import ctypes
import os
from uuid import UUID


def main() -> None:
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    driver = ctypes.CDLL("libcuda.so.1")
    count, device, uuid = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    driver.cuInit(0)
    driver.cuDeviceGetCount(ctypes.byref(count))
    for number in range(count.value):
        driver.cuDeviceGet(ctypes.byref(device), number)
        driver.cuDeviceGetUuid(uuid, device)
        print(f"GPU-{UUID(bytes=uuid.raw)}")


if __name__ == "__main__":
    main()
