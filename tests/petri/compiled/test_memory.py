"""Block operations must write all that they should, and not one byte more."""

import itertools

import numpy as np

from petri.compiled.jit import bind, jit
from petri.compiled.memory import as_table, clear, overwrite, repeat_first


@jit
def repeat(planes):
    repeat_first(as_table(planes))


@jit
def clear_and_overwrite(table, source):
    clear(table[1])
    overwrite(table[2], source)


def test_the_first_row_is_repeated_at_any_width_and_alignment():
    shapes = [(1, 1), (1, 2), (3, 1), (2, 3), (6, 7)]
    for (rows, cols), width, shift in itertools.product(shapes, range(1, 140), range(32)):
        memory = np.random.default_rng(width).integers(-128, 128, shift + 128 + rows * cols * width, np.int8)[shift:]
        expected = memory.copy()
        expected[64:-64] = np.tile(memory[64 : 64 + width], rows * cols)
        bind(repeat)(memory[64:-64].reshape(rows, cols, width))
        assert np.array_equal(memory, expected), (rows, cols, width)


def test_clearing_and_overwriting_keep_to_their_rows():
    table = np.full((4, 3), 999, np.int16)
    bind(clear_and_overwrite)(table, np.array([1, 2], np.int16))
    assert table.tolist() == [[999] * 3, [0] * 3, [1, 2, 999], [999] * 3]
