"""A hash of all that a kernel's machine code depends on, in whichever packages that lies."""

import functools
import hashlib
import sys
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
"""These are known by their versions."""
_COMPILER = ("bitset.py", "indexing.py", "jit.py", "memory.py")
"""They register passes and operators, which no function names."""

COMPILED: set[Any] = set()
"""The functions whose own code is what Numba compiles. Any other may have an overload somewhere in its module."""


def digest(*roots: Any) -> str:
    """Follow the names that some functions use, as Numba does, to every helper and constant. Hash what they hold."""
    walk = _Walk()
    walk.hash.update(b"".join(_source(str(Path(__file__).with_name(name))) for name in _COMPILER))
    walk.add(roots)
    # A module may be passed from function to function, so any name that is used anywhere may be one of its attributes.
    done: set[tuple[str, str]] = set()
    while (
        new := {(key, name) for key, module in walk.modules.items() for name in walk.names & vars(module).keys()} - done
    ):
        for key, name in sorted(new):
            walk.add((key, name, vars(walk.modules[key])[name]))
        done |= new
    return walk.hash.hexdigest()


@functools.cache
def _source(path: str | None) -> bytes:
    try:
        return hashlib.sha256(Path(path or "").read_bytes()).digest()
    except OSError:  # A notebook or a prompt has no file.
        return b""


def _in_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


class _Walk:
    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.modules: dict[str, ModuleType] = {}
        self.names: set[str] = set()
        self._seen: dict[Any, int] = {}

    def _note(self, *words: object) -> None:
        self.hash.update(repr(words).encode())

    def add(self, value: Any) -> None:
        if isinstance(value, ModuleType):
            self._note(value.__name__)
            if not _in_library(value.__name__):
                self.modules[value.__name__] = value
        elif isinstance(value, tuple | list | frozenset | set | dict):
            items = sorted(value, key=repr) if isinstance(value, frozenset | set) else value
            self._note(type(value).__name__, getattr(value, "_fields", ()), len(value))
            for item in value.items() if isinstance(value, dict) else items:
                self.add(item)
        elif isinstance(value, np.ndarray):
            self._note(value.dtype, value.shape, value.tobytes())
        elif isinstance(value, CodeType):
            self._note(value.co_code, value.co_names, value.co_varnames, value.co_argcount)
            self.add(value.co_consts)
        elif callable(value) and hasattr(value, "__qualname__"):
            # Numba's dispatchers and intrinsics keep their Python function under these names.
            self._add_callable(getattr(value, "py_func", None) or getattr(value, "_defn", value))
        else:
            self._note(value)

    def _add_callable(self, value: Any) -> None:
        if value in self._seen:
            self._note(self._seen[value])
            return
        self._seen[value], module = len(self._seen), getattr(value, "__module__", None)
        self._note(module, value.__qualname__)
        if _in_library(module):
            return
        if value not in COMPILED:
            self.hash.update(_source(getattr(sys.modules.get(module or ""), "__file__", None)))
        if isinstance(value, FunctionType):
            names = _names(value.__code__)
            self.names |= names
            self.add((value.__code__, value.__defaults__, [cell.cell_contents for cell in value.__closure__ or ()]))
            self.add([value.__globals__[name] for name in sorted(names & value.__globals__.keys())])


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
