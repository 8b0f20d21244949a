"""Compile game-independent kernels for one game's functions."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from petri.compiled.cache import KernelCache
from petri.compiled.digest import COMPILED, digest
from petri.compiled.indexing import Pipeline

F = TypeVar("F", bound=Callable[..., Any])

# Without Numba's runtime, compiled code cannot allocate and counts no references. The
# counts are atomic, so threads that slice one output array would fight over them.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": Pipeline}


def jit(function: F) -> F:
    """Let compiled code call this function. Python reaches it through `bind`.

    It may not allocate, and an index that it computes may not be negative.
    """
    COMPILED.add(function)
    return cast(F, register_jitable(**_OPTIONS)(function))


def inline(function: F) -> F:
    """Like `jit`, for a small function on a hot path: it is always merged into its callers."""
    COMPILED.add(function)
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


@functools.cache
def bind(kernel: Callable[..., Any], *parts: Any) -> Callable[..., Any]:
    """Compile `kernel` with its first arguments fixed to `parts`: up to four modules or `jit` functions.

    The machine code is kept on disk until anything that the kernel reaches is edited.
    The result releases the GIL. It must not be pickled: bind again instead.
    """
    entry = _entry(kernel, *parts)
    entry.__qualname__ = kernel.__name__
    compiled = numba.njit(nogil=True, **_OPTIONS)(entry)
    compiled._cache = KernelCache(kernel.__name__.strip("<>"), digest(kernel, *parts))
    return cast(Callable[..., Any], compiled)


def _entry(kernel: Callable[..., Any], *parts: Any) -> Callable[..., Any]:
    if len(parts) == 4:
        first, second, third, fourth = parts
        return lambda *args: kernel(first, second, third, fourth, *args)
    if len(parts) == 3:
        first, second, third = parts
        return lambda *args: kernel(first, second, third, *args)
    if len(parts) == 2:
        first, second = parts
        return lambda *args: kernel(first, second, *args)
    if len(parts) == 1:
        (only,) = parts
        return lambda *args: kernel(only, *args)
    return lambda *args: kernel(*args)  # A new function, since `bind` renames it.


class _CompileNotice(event.Listener):
    """Says once why a first run is slow. A kernel loaded from the cache raises no event."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__ == __name__:
            self.said = True
            print("petri: compiling on first use; later runs start from the cache.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """There is nothing to say at the end."""


event.register("numba:compile", _CompileNotice())
