"""Run the `petri` command in this process."""

import contextlib
import io
from typing import NamedTuple

import pytest

from petri.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str


def command(*words: object) -> Ran:
    """Any error that would reach the user as a traceback fails the test."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as ended:
        main([str(word) for word in words])
    return Ran(ended.value.code, out.getvalue(), err.getvalue())
