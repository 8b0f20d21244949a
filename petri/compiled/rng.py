"""Random numbers for compiled code. A generator is an array of one uint64, so it can live in a game's state.

The algorithm is SplitMix64 (Steele, Lea and Flood, 2014).
"""

import math
import numbers

import numpy as np

from petri.compiled.jit import bind, inline, jit
from petri.compiled.record import Array
from petri.errors import InvalidInputError

SEED_BITS = 53
"""Seeds that Petri derives fit a double, so they survive any JSON reader."""


@inline
def mix(value: np.uint64) -> np.uint64:
    """Scramble 64 bits, one to one."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inline
def bits(rng: Array) -> np.uint64:
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    return mix(rng[0])


@inline
def below(rng: Array, count: int) -> int:
    """A whole number from 0 to `count - 1`. The bias is under `count / 2**40`."""
    return np.int64(((bits(rng) >> np.uint64(24)) * np.uint64(count)) >> np.uint64(40))  # type: ignore[return-value]


@inline
def uniform(rng: Array) -> float:
    """A number strictly between 0 and 1."""
    return (np.float64(bits(rng) >> np.uint64(12)) + 0.5) / 2.0**52


@inline
def gumbel(rng: Array) -> float:
    return -math.log(-math.log(uniform(rng)))


@inline
def next_seed(seed: int) -> int:
    """The seed of the game that follows the game with this seed."""
    return np.int64(mix(np.uint64(seed) ^ np.uint64(0xD1B54A32D192ED03)) >> np.uint64(64 - SEED_BITS))  # type: ignore[return-value]


def check_seed(seed: object) -> int:
    """Return `seed` as an int, or a fresh seed for None."""
    if seed is None:
        return int(spawn(None, 1)[0])
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**63:
        raise InvalidInputError(f"a seed is a whole number from 0 to 2**63 - 1, not {seed!r}")
    return int(seed)


def spawn(seed: int | None, count: int, stream: int = 0) -> Array:
    """`count` unrelated seeds, as int64. Asking for more leaves the first ones as they are."""
    words = np.random.SeedSequence(seed, spawn_key=(stream,)).generate_state(count, np.uint64)
    return (words >> np.uint64(64 - SEED_BITS)).astype(np.int64)


def generators(seed: int | None, count: int, stream: int = 1) -> Array:
    """`count` generators, one a row."""
    return spawn(seed, count, stream).astype(np.uint64).reshape(count, 1)


def fork(rngs: Array, which: Array) -> Array:
    """A new generator for each of the games `which`, from which its own, and so its seed, cannot be worked out."""
    forked = np.empty((len(which), 1), np.uint64)
    bind(_fork)(rngs, which, forked)
    return forked


@jit
def _fork(rngs: Array, which: Array, forked: Array) -> None:
    for row in range(len(which)):
        generator = rngs[which[row]]
        forked[row, 0] = bits(generator) ^ bits(generator)  # One draw alone could be unscrambled.
