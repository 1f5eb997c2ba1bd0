"""Waits for the GPU through the driver itself, so that it serves every framework."""

from __future__ import annotations

import os
from ctypes import CDLL, byref, c_int, c_uint, c_void_p


def settle() -> bool:
    """Waits for all that was launched. False if a context can run no more kernels."""
    try:
        driver = CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return True
    # Nothing here starts CUDA or makes a context: the program may still want to fork.
    count, current = c_int(), c_void_p()
    if driver.cuDeviceGetCount(byref(count)):
        return True
    driver.cuCtxGetCurrent(byref(current))
    if current and driver.cuCtxSynchronize():
        return False
    return all(_settle_primary_context(driver, device) for device in range(count.value))


def _settle_primary_context(driver: CDLL, device: int) -> bool:
    is_active, context = c_int(), c_void_p()
    driver.cuDevicePrimaryCtxGetState(device, byref(c_uint()), byref(is_active))
    if not is_active:
        return True
    if driver.cuDevicePrimaryCtxRetain(byref(context), device):
        return False
    driver.cuCtxPushCurrent_v2(context)
    error = driver.cuCtxSynchronize()
    driver.cuCtxPopCurrent_v2(byref(context))
    driver.cuDevicePrimaryCtxRelease_v2(device)
    return not error
