"""Compile game-independent kernels for one game's functions, and keep the disk cache true."""

import ast
import functools
import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from petri.compiled.indexing import Pipeline

F = TypeVar("F", bound=Callable[..., Any])

# Without Numba's runtime, compiled code cannot allocate and counts no references. The
# counts are atomic, so threads that slice one output array would fight over them.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": Pipeline}


def jit(function: F) -> F:
    """Let compiled code call this function. Python reaches it through `bind`.

    It may not allocate, and an index that it computes may not be negative.
    """
    return cast(F, register_jitable(**_OPTIONS)(function))


def inline(function: F) -> F:
    """Like `jit`, for a small function on a hot path: it is always merged into its callers."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


@functools.cache
def bind(kernel: Callable[..., Any], *parts: Any) -> Callable[..., Any]:
    """Compile `kernel` with its first arguments fixed to `parts`: up to two modules or `jit` functions.

    Numba names a cache file after the function and watches only the file that defines it. So the
    name here holds a hash of every module involved, and an edit to any helper compiles afresh.
    The result releases the GIL. It must not be pickled: bind again instead.
    """
    entry = _entry(kernel, *parts)
    entry.__qualname__ = f"{kernel.__name__}_{_digest((kernel, *parts))}"
    try:
        compiled = numba.njit(nogil=True, cache=True, **_OPTIONS)(entry)
    except RuntimeError:  # There is no writable cache folder.
        compiled = numba.njit(nogil=True, **_OPTIONS)(entry)
    return cast(Callable[..., Any], compiled)


def _entry(kernel: Callable[..., Any], *parts: Any) -> Callable[..., Any]:
    if len(parts) == 2:
        first, second = parts
        return lambda *args: kernel(first, second, *args)
    if len(parts) == 1:
        (only,) = parts
        return lambda *args: kernel(only, *args)
    return lambda *args: kernel(*args)  # A new function, since `bind` renames it.


def _full_name(part: Any) -> str:
    return part.__name__ if isinstance(part, ModuleType) else f"{part.__module__}.{part.__qualname__}"


def _digest(parts: tuple[Any, ...]) -> str:
    """Hash the parts' names, and all that their modules import, directly or not, from their own packages."""
    waiting = {part.__name__ if isinstance(part, ModuleType) else part.__module__ for part in (jit, *parts)}
    packages = {name.partition(".")[0] for name in waiting}
    sources: dict[str, bytes] = {}
    while waiting:
        name = waiting.pop()
        if name not in sources and name.partition(".")[0] in packages:
            sources[name], imported = _read(name)
            waiting |= imported
    names = " ".join(map(_full_name, parts)).encode()
    return hashlib.sha256(names + b"".join(sources[name] for name in sorted(sources))).hexdigest()[:16]


@functools.cache
def _read(name: str) -> tuple[bytes, set[str]]:
    """A loaded module's source, and the modules that it imports at its top level."""
    module = sys.modules[name]
    try:
        source = Path(inspect.getfile(module)).read_bytes()
    except (TypeError, OSError):  # A notebook or a prompt has no file, so nothing cached can be trusted.
        return os.urandom(16), set()
    imported = set()
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import):
            imported |= {alias.name for alias in statement.names}
        elif isinstance(statement, ast.ImportFrom):
            parent = resolve_name("." * statement.level + (statement.module or ""), module.__package__)
            children = (f"{parent}.{alias.name}" for alias in statement.names)
            imported |= {child if child in sys.modules else parent for child in children}
    return source, imported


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
