"""Play a tournament's pairings. No result depends on where they are played, or on how the work is shared."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from petri.agents.loading import load_agent
from petri.agents.names import agent_path, checkpoint_file
from petri.compiled.record import Array
from petri.evaluation.match import play_match
from petri.jobs.pool import Job
from petri.tournament.config import Pairing, Tournament


class PairingResult(NamedTuple):
    pairing: Pairing
    rewards: Array
    """(seeds, seatings, agents), with the agents in the pairing's order."""
    distinct_games: int


def play_pairing(
    config: Tournament, pairing: Pairing, trust: bool, threads: int, moved: Mapping[str, str] | None = None
) -> PairingResult:
    """The agents are loaded afresh, so that nothing carries over from whichever pairing came before.

    `moved` gives the name to load for each agent whose checkpoint lies elsewhere than the config says.
    """
    game, seeds = config.make_game(), config.seeds(pairing)
    agents = [load_agent((moved or {}).get(name, name), config.seed, trust=trust) for name in config.names(pairing)]
    rewards, distinct = [], set()
    for direction in (1,) if game.players == 2 else (1, -1):
        games = play_match(game, agents[::direction], seeds * game.players, config.seed, threads=threads).games
        by_agent = [[played.rewards[seat] for seat in played.seats[::direction]] for played in games]
        rewards.append(np.reshape(by_agent, (seeds, game.players, game.players)))
        distinct |= {played.actions for played in games}
    return PairingResult(pairing, np.concatenate(rewards, axis=1), len(distinct))


def title(config: Tournament, pairing: Pairing) -> str:
    return " against ".join(config.names(pairing))


def local_job(config: Tournament, pairing: Pairing, trust: bool, threads: int) -> Job:
    return Job(title(config, pairing), functools.partial(play_pairing, config, pairing, trust, threads), threads)


def cluster_job(config: Tournament, pairing: Pairing, trust: bool) -> Job:
    """It takes its agents' checkpoints along."""
    files: dict[str, Path] = {}
    moved = {}
    for index, name in zip(pairing, config.names(pairing), strict=True):
        if (path := agent_path(name)) is not None:
            copy = f"agent{index}.safetensors"
            files[copy], moved[name] = checkpoint_file(path), copy + name.removeprefix(path)
    return Job(title(config, pairing), functools.partial(play_pairing, config, pairing, trust, 1, moved), files=files)
