"""Share the games of a batch among threads, in compiled code.

Each thread begins with its own slice, which its core still has in cache, and then helps with what is left of the
others'. So a thread that starts late, or on a slow core, holds nobody up.
"""

import numpy as np

from petri.compiled.jit import inline
from petri.compiled.memory import fetch_add, peek
from petri.compiled.record import Array

_NEXT, _STOP = range(2)
_CHUNK = 16


def new_shares(count: int, threads: int, reserve: int = 0) -> Array:
    """Even slices of `range(count)`, each in cache lines of its own. Claiming uses them up.

    The first `reserve` games are for thread 0 alone, which takes them last.
    """
    reserve = min(count, reserve)
    shares, bounds = np.zeros((threads + 1, 16), np.int64), count * np.arange(threads + 1) // threads
    shares[:-1, _NEXT], shares[:-1, _STOP] = np.maximum(reserve, bounds[:-1]), bounds[1:]
    shares[-1, _STOP] = reserve
    return shares


@inline
def claim(shares: Array, thread: int) -> range:
    """Some games that no other call gets. It is empty once all that this thread may have are taken."""
    threads = len(shares) - 1
    for turn in range(threads + (thread == 0)):
        share = shares[(thread + turn) % threads if turn < threads else threads]
        if peek(share, _NEXT) < share[_STOP]:
            first = fetch_add(share, _NEXT, _CHUNK)
            if first < share[_STOP]:
                return range(first, min(first + _CHUNK, share[_STOP]))
    return range(0)
