"""Have the C library keep the memory that a rollout frees, since the next one needs as much."""

import ctypes
import functools
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
"""As glibc's `mallopt` numbers them."""
_GIGABYTE = 2**30


@functools.cache
def keep_freed_memory() -> None:
    """By default glibc hands large blocks back at once, and faulting them in again took up to a fifth of a run.

    It holds for the rest of the process, which then keeps up to a gigabyte that it has freed.
    """
    if platform.libc_ver()[0] == "glibc":
        for option in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, _GIGABYTE)
