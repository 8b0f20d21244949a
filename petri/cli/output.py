"""Keep stdout for the one object of `--json`, whatever an agent or a library prints."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

_STDOUT, _STDERR = 1, 2
_held: list[list[str]] = []
"""For each `only_json` in force, what it will print at its end."""


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """The file descriptor too, which compiled code and child processes write to."""
    _flush()
    saved = os.dup(_STDOUT)
    try:
        os.dup2(_STDERR, _STDOUT)
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        _flush()
        os.dup2(saved, _STDOUT)
        os.close(saved)


@contextlib.contextmanager
def only_json(*, for_good: bool) -> Iterator[None]:
    """All but `print_json` goes to stderr. `for_good` keeps it so for what C's buffers and `atexit` write later."""
    _held.append([])
    try:
        with stdout_to_stderr():
            yield
    finally:
        print(*_held.pop(), sep="", end="", flush=True)
        if for_good:
            os.dup2(_STDERR, _STDOUT)


def print_json(data: Any) -> None:
    line = json.dumps(data, allow_nan=False) + "\n"
    if _held:
        _held[-1].append(line)
    else:
        print(line, end="")


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.__stdout__)):
        stream.flush()
