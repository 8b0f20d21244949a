"""A pytest plugin that compiles every kernel with bounds checks: `python -m pytest -p tests.bounds`.

Numba checks the indices of arrays. It cannot see into the bitsets and the block copies, whose operations that take a
member or a length are wrapped here, before any of them is compiled.
`test_bounds.py` shows that the checks fire.
"""

import atexit
import functools
import operator
import shutil
import sys
import tempfile

import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin

# The cache knows nothing of the checks below, so it is a fresh one. Child processes inherit neither setting.
numba.config.BOUNDSCHECK = 1
numba.config.CACHE_DIR = tempfile.mkdtemp(prefix="petri-bounds-")
atexit.register(shutil.rmtree, numba.config.CACHE_DIR, ignore_errors=True)

from petri.compiled import bitset, memory  # noqa: E402

number = cgutils.intp_t


def capacity(members):
    return number(64 * bitset._value_type(members).words)


def member_fits(context, builder, typed, args):
    yield args[1], capacity(typed[0])


def rank_exists(context, builder, typed, args):
    yield args[1], functools.reduce(builder.add, map(builder.ctpop, bitset._words(builder, args[0])))


def words_fit(context, builder, typed, args):
    for room in (capacity(typed[0]), memory._block(context, builder, typed[1], args[1])[1]):
        yield builder.mul(args[2], number(64)), builder.add(room, number(1))


def source_fits(context, builder, typed, args):
    room, size = (memory._block(context, builder, *block)[1] for block in zip(typed, args, strict=True))
    yield size, builder.add(room, number(1))


def bytes_fit(context, builder, typed, args):
    for array in (0, 2):
        room = memory._block(context, builder, typed[array], args[array])[1]
        yield args[array + 1], builder.sub(room, number(typed[4].literal_value - 1))


def count_exists(context, builder, typed, args):
    yield args[1], context.make_array(typed[0])(context, builder, args[0]).nitems


def check(unchecked, pairs):
    """Put a checked intrinsic wherever Petri has this one. `pairs` yields each index with the length it is within."""

    @intrinsic
    @functools.wraps(unchecked._defn)
    def checked(*given):
        if (found := unchecked._defn(*given)) is None:
            return None

        def emit(context, builder, typed, args):
            for index, length in pairs(context, builder, typed.args, args):
                cgutils.do_boundscheck(context, builder, index, length)
            return found[1](context, builder, typed, args)

        return found[0], emit

    for module in [module for name, module in sys.modules.items() if name.startswith("petri.")]:
        vars(module).update({name: checked for name, value in vars(module).items() if value is unchecked})


check(bitset.add, member_fits)
check(bitset.discard, member_fits)
check(bitset.single, member_fits)
check(bitset.nth, rank_exists)
check(bitset.unpack, words_fit)
check(memory.overwrite, source_fits)
check(memory._copy_bytes, bytes_fit)
check(memory.peek, count_exists)
check(memory.fetch_add, count_exists)


@lower_builtin(operator.contains, bitset._Value, types.int64)
def contains(context, builder, typed, args):
    members, member = args
    cgutils.do_boundscheck(context, builder, member, capacity(typed.args[0]))
    word = builder.extract_element(members, builder.lshr(member, number(6)))
    return builder.trunc(builder.lshr(word, builder.and_(member, number(63))), cgutils.bool_t)
