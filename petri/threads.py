"""Run slices of a batch on several threads. Compiled kernels release the GIL.

Numba's own thread pools are not used: OpenMP's kills a forked child and fights torch for the cores, and the
work queue aborts when two threads call it.
"""

import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

R = TypeVar("R")
MAX_THREADS = 256

_pool = ThreadPoolExecutor(MAX_THREADS, "petri")  # It starts a thread only when none is idle.


def _forget_pool() -> None:
    """A forked child has none of its parent's threads."""
    global _pool  # noqa: PLW0603
    _pool = ThreadPoolExecutor(MAX_THREADS, "petri")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_pool)


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_slices(work: Callable[[int, int], R], count: int, threads: int) -> list[R]:
    """Call `work(first, stop)` on `threads` even slices of `range(count)`, the first on this thread."""
    if threads <= 1:
        return [work(0, count)]
    own, *others = itertools.pairwise(count * index // threads for index in range(threads + 1))
    futures = [_pool.submit(work, *bounds) for bounds in others]
    try:
        first = work(*own)
    finally:  # Never return, even by an exception, while another thread still writes.
        rest = [future.result() for future in futures]
    return [first, *rest]
