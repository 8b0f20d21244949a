"""Under `-p tests.bounds`, each kind of access stops just past its end. Without it, that would corrupt memory."""

import sys
from typing import Annotated

import numpy as np
import pytest

from petri.compiled.bitset import Bitset, add, discard, nth, single, unpack
from petri.compiled.jit import bind, inline, jit
from petri.compiled.memory import _copy_bytes, as_table, fetch_add, overwrite, peek, stack_array
from petri.compiled.record import Array, Bits, dtype_of
from petri.testing.playing import started

pytestmark = pytest.mark.skipif("tests.bounds" not in sys.modules, reason="needs `python -m pytest -p tests.bounds`")


class Sample:
    members: Annotated[Bitset, Bits(128)]
    row: Annotated[Array, np.int8, 10]
    table: Annotated[Array, np.int8, 3, 4]
    sets: Annotated[list[Bitset], Bits(64), 2]
    counts: Annotated[Array, np.int64, 3]
    padding: Annotated[Array, np.int8, 1024]


_on_stack = stack_array(np.int8, 5)
ACCESSES = {
    "array": (lambda sample, flags, at: flags[at], 127),
    "field": (lambda sample, flags, at: sample.row[at], 9),
    "column of a field": (lambda sample, flags, at: sample.table[0, at], 3),
    "row of a field": (lambda sample, flags, at: sample.table[at][0], 2),
    "field of sets": (lambda sample, flags, at: len(sample.sets[at]), 1),
    "stack": (lambda sample, flags, at: _on_stack()[at], 4),
    "add": (lambda sample, flags, at: add(sample.members, at), 127),
    "discard": (lambda sample, flags, at: discard(sample.members, at), 127),
    "in": (lambda sample, flags, at: at in sample.members, 127),
    "single": (lambda sample, flags, at: len(single(sample.members, at)), 127),
    "nth": (lambda sample, flags, at: nth(sample.members, at), 1),
    "unpack": (lambda sample, flags, at: unpack(sample.members, flags, at), 2),
    "overwrite": (lambda sample, flags, at: overwrite(sample.row, flags[:at]), 10),
    "copy to": (lambda sample, flags, at: _copy_bytes(flags, at, sample.padding, 0, 64), 64),
    "copy from": (lambda sample, flags, at: _copy_bytes(sample.padding, 0, flags, at, 64), 64),
    "peek": (lambda sample, flags, at: peek(sample.counts, at), 2),
    "fetch_add": (lambda sample, flags, at: fetch_add(sample.counts, at, 1), 2),
}


@jit
def _reach(access, samples, flags, at):
    return access(samples[0], flags, at)


@pytest.mark.parametrize("name", ACCESSES)
def test_an_access_past_either_end_raises(name):
    access, last = ACCESSES[name]
    access.__qualname__ = name.replace(" ", "_")
    samples, flags = np.zeros(1, dtype_of(Sample)), np.zeros(128, np.int8)
    samples["members"]["words"][0, 0] = 0b11
    reach = bind(_reach, inline(access))
    reach(samples, flags, last)
    for at in (last + 1, -1):
        with pytest.raises(IndexError):
            reach(samples, flags, at)


@jit
def _write(planes, at):
    as_table(planes)[at, 0] = 1


def test_a_write_past_the_end_raises():
    planes = np.zeros((3, 2, 4), np.int8)
    bind(_write)(planes[:2], 3)
    with pytest.raises(IndexError):
        bind(_write)(planes[:2], 4)
    assert planes.sum() == 1


def test_the_checks_reach_into_an_engine():
    env = started("penicillin")
    env.states["spots"] = env.states["cell"].shape[1]
    with pytest.raises(IndexError):
        env.step(0)
