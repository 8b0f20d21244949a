"""The rows of the benchmark: which workloads there are, and at which batch size each runs best."""

import contextlib
import functools
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from petri.bench import workloads
from petri.bench.workloads import Workload
from petri.core.registry import game_names, make_game

SIZES = (256, 512, 1024, 2048, 4096)
_PGX_SIZES = (64, 512, 4096, 32_768)
PEERS = {"PettingZoo": ("pygame", "chess"), "OpenSpiel": ("pyspiel",), "Pgx": ("pgx",)}
"""The modules that each peer needs."""


@dataclass(frozen=True)
class Row:
    group: str
    library: str
    name: str
    games: int
    bytes_per_step: int
    time: Callable[[float], float]
    """Play for about so many seconds, and return the steps a second."""
    is_rival: bool = False
    """Whether it is among those whose fastest is the group's yardstick."""


def installed(peer: str) -> bool:
    return all(map(find_spec, PEERS[peer]))


def rate(workload: Workload, seconds: float) -> float:
    steps, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds:
        steps += workload.play()
    return steps / elapsed


def _row(group: str, library: str, name: str, workload: Workload, games: int = 1, *, is_rival: bool = False) -> Row:
    return Row(group, library, name, games, workload.bytes_per_step, functools.partial(rate, workload), is_rival)


def _best_size(make: Callable[[int], Workload], sizes: Sequence[int], seconds: float) -> tuple[Workload, int]:
    """Time sizes in turns, since a slow spell would else pick the size. Go up until one takes long to step."""
    tried: dict[int, Workload] = {}
    for size in sizes:
        tried[size] = make(size)
        if size > rate(tried[size], seconds) / 40:
            break
    rounds = [{size: rate(workload, seconds) for size, workload in tried.items()} for _ in range(5)]
    best = max(tried, key=lambda size: statistics.median(rates[size] for rates in rounds))
    return tried[best], best


def _serve(pipe: Any, name: str, view: str, size: int, seed: int) -> None:
    workload = workloads.petri_batch(make_game(name), view, size, 1, False, seed)
    pipe.send(None)
    with contextlib.suppress(EOFError, KeyboardInterrupt):  # Either means that the benchmark is over.
        while True:
            pipe.send(rate(workload, pipe.recv()))


class _Processes:
    """Two processes with a one-thread batch each. They sleep unless they are being timed."""

    def __init__(self, name: str, view: str, size: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipes = []
        for seed in range(2):
            pipe, other_end = context.Pipe()
            context.Process(target=_serve, args=(other_end, name, view, size, seed), daemon=True).start()
            other_end.close()
            pipe.recv()
            self._pipes.append(pipe)

    def __call__(self, seconds: float) -> float:
        for pipe in self._pipes:
            pipe.send(seconds)
        return float(sum(pipe.recv() for pipe in self._pipes))


def petri_rows(seconds: float) -> Iterator[Row]:
    for name in game_names():
        game = make_game(name)
        for view in game.views:
            label, sized = f"{name} {view}", functools.partial(workloads.petri_batch, game, view)
            yield _row("AEC loop", "Petri", label, workloads.petri_aec(game, view))
            for copy in (False, True):
                for group, threads in (("one thread", 1), ("two threads", 2)):
                    workload, size = _best_size(functools.partial(sized, threads=threads, copy=copy), SIZES, seconds)
                    yield _row(group, "Petri", label + ", copy=True" * copy, workload, size)
                    if threads == 1 and not copy:
                        both = _Processes(name, view, size)
                        yield Row(
                            "two threads", "Petri", f"{label}, two processes", 2 * size, workload.bytes_per_step, both
                        )
            group = f"256 games, {label}"
            yield _row(group, "Petri", label, sized(256, 1, False), 256)
            yield _row(group, "Petri", f"{label}, copy=True", sized(256, 1, True), 256)
            yield _row(group, "NumPy", "zeroing the outputs", workloads.zeroing(game, view, 256), 256, is_rival=True)


def peer_rows(seconds: float) -> Iterator[Row]:
    if installed("PettingZoo"):
        for name in ("connect_four_v3", "chess_v6", "go_v6"):
            yield _row("AEC loop", "PettingZoo", name, workloads.pettingzoo_aec(name), is_rival=True)
    if installed("OpenSpiel"):
        for name in ("hex", "go(board_size=9)", "chess"):
            yield _row("one thread", "OpenSpiel", name, workloads.open_spiel(name), is_rival=True)
    if installed("Pgx"):
        for name in ("hex", "go_9x9", "chess", "connect_four"):
            workload, size = _best_size(functools.partial(workloads.pgx, name), _PGX_SIZES, seconds)
            yield _row("two threads", "Pgx", name, workload, size, is_rival=name != "connect_four")
