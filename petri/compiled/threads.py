"""Run slices of a batch on several threads. Compiled kernels release the GIL.

Numba's own thread pools are not used: OpenMP's kills a forked child and fights torch for the cores, and the
work queue aborts when two threads call it. `ThreadPoolExecutor` takes longer to hand over than a step takes.
"""

import itertools
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from petri.compiled.jit import bind, jit
from petri.compiled.memory import peek
from petri.compiled.record import Array

R = TypeVar("R")
MAX_THREADS = 256


# A thread that sleeps takes some 40 µs to wake, for work and again for the GIL, which is as long as a slice takes.
# So each side spins for a while, without the GIL, before it sleeps on its queue. The queues alone make it correct.
_ASKED, _DONE = 0, 8
"""Two counts of jobs, a cache line apart."""
_PATIENCE = 400_000
"""In looks at a count: about 150 µs."""
_HEAD_START = 15_000
"""Likewise: the time that the asking thread needs to enter its own kernel, and so let go of the GIL."""


@jit
def _spin(counts: Array, index: int, target: int, looks: int) -> None:
    for _ in range(looks):
        if peek(counts, index) >= target:
            return


@jit
def _report_and_linger(counts: Array, done: int, looks: int, head_start: int) -> None:
    counts[_DONE] = done
    _spin(counts, _ASKED, done + 1, looks)
    _spin(counts, _DONE, done + 1, min(looks, head_start))


class _Worker:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[..., Any], tuple[Any, ...]]] = SimpleQueue()
        self._results: SimpleQueue[Any] = SimpleQueue()
        self._counts, self._asked, self._looks = np.zeros(16, np.int64), 0, 0
        self._spin, self._linger = bind(_spin), bind(_report_and_linger)
        self._spin(self._counts, 0, 0, 0)  # Compile both now: a fork must never find another thread compiling.
        self._linger(self._counts, 0, 0, 0)
        threading.Thread(target=self._serve, name="petri", daemon=True).start()

    def ask(self, work: Callable[..., Any], arguments: tuple[Any, ...], *, has_core: bool) -> None:
        self._looks = _PATIENCE * has_core
        self._jobs.put((work, arguments))
        self._counts[_ASKED] = self._asked = self._asked + 1

    def result(self) -> Any:
        self._spin(self._counts, _DONE, self._asked, self._looks)
        return self._results.get()

    def _serve(self) -> None:
        for done in itertools.count(1):
            self._results.put(self._run(*self._jobs.get()))
            self._linger(self._counts, done, self._looks, _HEAD_START)

    @staticmethod
    def _run(work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            return work(*arguments)
        except Exception as error:
            return error


_idle: list[_Worker] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # A forked child has none of its parent's threads.


def _idle_worker() -> _Worker:
    try:
        return _idle.pop()
    except IndexError:
        return _Worker()


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_CORES = cores()


def run_slices(work: Callable[..., R], count: int, threads: int, *arguments: Any) -> list[R]:
    """Call `work(*arguments, first, stop)` on `threads` even slices of `range(count)`, the first on this thread."""
    if threads <= 1:
        return [work(*arguments, 0, count)]
    return run_together(lambda at: work(*arguments, count * at // threads, count * (at + 1) // threads), threads)


def run_together(work: Callable[..., R], threads: int, *arguments: Any) -> list[R]:
    """Call `work(*arguments, thread)` on each of `threads` threads, of which this one is number 0."""
    if threads <= 1:
        return [work(*arguments, 0)]
    workers = [_idle_worker() for _ in range(1, threads)]
    for index, worker in enumerate(workers, 1):
        worker.ask(work, (*arguments, index), has_core=threads <= _CORES)
    try:
        first = work(*arguments, 0)
    finally:  # Never return, even by an exception, while another thread still writes.
        rest = [worker.result() for worker in workers]
        _idle.extend(reversed(workers))
    for result in rest:
        if isinstance(result, Exception):
            raise result
    return [first, *rest]
