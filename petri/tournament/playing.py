"""Play a tournament's pairings on all cores. No result depends on how the work is shared."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

import numpy as np

from petri.arena import play_match
from petri.errors import PetriError
from petri.loading import load_agent
from petri.record import Array
from petri.tournament.config import Pairing, Tournament


class Result(NamedTuple):
    pairing: Pairing
    rewards: Array
    """(seeds, seatings, agents), with the agents in the pairing's order."""
    distinct_games: int


def play_pairing(config: Tournament, pairing: Pairing, trust: bool, threads: int) -> Result:
    """The agents are loaded afresh, so that nothing carries over from whichever pairing came before."""
    game, seeds = config.make_game(), config.seeds(pairing)
    agents = [load_agent(name, config.seed, trust=trust) for name in config.names(pairing)]
    rewards, distinct = [], set()
    for direction in (1,) if game.players == 2 else (1, -1):
        games = play_match(game, agents[::direction], seeds * game.players, config.seed, threads=threads).games
        by_agent = [[played.rewards[seat] for seat in played.seats[::direction]] for played in games]
        rewards.append(np.reshape(by_agent, (seeds, game.players, game.players)))
        distinct |= {played.actions for played in games}
    return Result(pairing, np.concatenate(rewards, axis=1), len(distinct))


def play_in_processes(
    config: Tournament, pairings: Sequence[Pairing], trust: bool, workers: int
) -> Generator[Result, None, None]:
    """Yield each result as it comes. Closing the iterator ends the processes at once."""
    if not pairings:
        return
    context, processes = multiprocessing.get_context("spawn"), min(workers, len(pairings))
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, held, ProcessPoolExecutor(processes, context, _begin_work, (lifeline,)) as pool:
        try:
            jobs = [pool.submit(play_pairing, config, pairing, trust, workers // processes) for pairing in pairings]
            for job in as_completed(jobs):
                yield job.result()
        except BrokenExecutor:
            raise PetriError(
                "a worker process died: an agent crashed it, memory ran out, or a script started the tournament "
                'outside `if __name__ == "__main__":`. The finished pairings are saved'
            ) from None
        except BaseException:
            held.close()
            raise


def _begin_work(lifeline: Connection) -> None:
    """Set up a worker process. It ends when the other end of `lifeline` closes, as it does if the parent is killed."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr
    # One thread for a network's sums, whose rounding could otherwise depend on the number of cores.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
