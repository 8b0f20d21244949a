"""Compiled bitsets against Python's sets."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from petri.compiled.bitset import add, assign, copy, discard, empty, nth, rotated, single, unpack
from petri.compiled.jit import bind, jit
from petri.compiled.record import members, store
from tests.playing import quick


@jit
def exercise(sets, member, listed, ranked):
    """Read `sets[0]` and `sets[1]`, and write a result to each of the others."""
    a, b = sets[0], sets[1]
    assign(sets[2], a & b)
    assign(sets[3], a | b)
    assign(sets[4], a - b)
    assign(sets[5], single(a, member))
    assign(sets[6], a)
    add(sets[6], member)
    assign(sets[7], a)
    discard(sets[7], member)
    kept = copy(a)
    for rank in range(len(a)):
        ranked[rank] = nth(a, rank)
    count = 0
    for found in a:
        assign(a, empty(a))  # Neither the loop nor `kept` may notice.
        listed[count] = found
        count += 1
    assign(sets[8], kept)
    return count, len(kept), bool(kept), not kept, member in kept


@pytest.mark.parametrize("words", [1, 3, 10])
@settings(quick, max_examples=100)
@given(data=st.data())
def test_a_bitset_behaves_as_a_set(words, data):
    everything = set(range(64 * words))
    numbers = st.sampled_from(sorted(everything)) | st.sampled_from([0, 63, 64 * words - 64, 64 * words - 1])
    subsets = st.sets(numbers) | st.sets(numbers).map(everything.difference)
    a, b, member = data.draw(subsets), data.draw(subsets), data.draw(numbers)
    sets = np.zeros(9, np.dtype([("words", np.uint64, (words,))], align=True))
    store(sets[0], a)
    store(sets[1], b)
    listed, ranked = np.zeros((2, 64 * words), np.int64)

    assert bind(exercise)(sets, member, listed, ranked) == (len(a), len(a), bool(a), not a, member in a)
    assert listed[: len(a)].tolist() == ranked[: len(a)].tolist() == sorted(a)
    expected = [set(), b, a & b, a | b, a - b, {member}, a | {member}, a - {member}, a]
    assert [members(stored) for stored in sets] == [sorted(it) for it in expected]


@jit
def rotate_and_unpack(sets, steps, flags, words):
    assign(sets[1], rotated(sets[0], steps))
    unpack(sets[0], flags, words)


@pytest.mark.parametrize("words", [1, 2, 4])
@settings(quick, max_examples=60)
@given(data=st.data())
def test_rotating_and_unpacking(words, data):
    capacity = 64 * words
    given_set = data.draw(st.sets(st.integers(0, capacity - 1) | st.sampled_from([0, 63, capacity - 1])))
    steps, unpacked = data.draw(st.integers(-2 * capacity, 2 * capacity)), data.draw(st.integers(0, words))
    sets, flags = np.zeros(2, np.dtype([("words", np.uint64, (words,))], align=True)), np.full(capacity + 1, 7, np.int8)
    store(sets[0], given_set)

    bind(rotate_and_unpack)(sets, steps, flags, unpacked)
    assert members(sets[1]) == sorted((member + steps) % capacity for member in given_set)
    assert flags.tolist() == [at in given_set if at < 64 * unpacked else 7 for at in range(capacity + 1)]
