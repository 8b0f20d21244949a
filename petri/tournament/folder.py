"""A tournament's folder: its resolved config, and a file for each finished pairing."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

import numpy as np

from petri.agents.names import FIRST_BEST, pinned
from petri.compiled.record import Array
from petri.core.registry import full_name
from petri.errors import InvalidInputError
from petri.files.schema import Count, Model, Real, fold_keys, validate
from petri.files.storage import read_saved, write_atomically
from petri.tournament.config import CONFIG, PAIRINGS, Pairing, Tournament, load_tournament, seatings
from petri.tournament.playing import PairingResult, teams_in

VERSION = 1
_MAX_BYTES = 2**25


class _Saved(Model):
    version: Literal[1]
    setup: str
    """A hash of the game, its parameters and the seed."""
    agents: list[str]
    distinct_games: Count
    rewards: list[list[list[Real]]]


def _parse(data: Any) -> tuple[_Saved, Array]:
    """Ragged rewards raise ValueError too."""
    saved = validate(_Saved, data, "")
    return saved, np.array(saved.rewards)


def read_tournament(folder: Path) -> Tournament:
    if not (folder / CONFIG).is_file():
        raise InvalidInputError(f"{folder} is not a tournament's folder: it has no {CONFIG}")
    stored = load_tournament(folder / CONFIG).with_best(FIRST_BEST)
    if "seating" not in stored.model_fields_set:  # Release 0.1 had no other.
        stored = stored.model_copy(update={"seating": "listed"})
    config = stored.resolved()
    # Its results hold a hash of the parameters that there were, so one that was added since keeps out of it.
    kept = {key: value for key, value in config.parameters.items() if key in fold_keys(stored.parameters)}
    return stored.model_copy(update={"parameters": kept}) if kept else config


def _path(folder: Path, pairing: Pairing) -> Path:
    return folder / PAIRINGS / f"{'-'.join(map(str, pairing))}.json"


def _setup(config: Tournament, pairing: Pairing) -> str:
    parts = [full_name(config.game, config.game_version), config.parameters, config.seed]
    setup = json.dumps(parts + [config.seating] * config.draws_seats(len(pairing)), sort_keys=True)
    return hashlib.sha256(setup.encode()).hexdigest()[:16]


def write_result(folder: Path, config: Tournament, result: PairingResult) -> None:
    about = {"version": VERSION, "setup": _setup(config, result.pairing), "agents": config.names(result.pairing)}
    saved = about | {"distinct_games": result.distinct_games, "rewards": result.rewards.tolist()}
    write_atomically(_path(folder, result.pairing), json.dumps(saved).encode())


def read_result(folder: Path, config: Tournament, pairing: Pairing) -> PairingResult | None:
    """A finished pairing, or None. Raises InvalidInputError for a file that is damaged or from another tournament."""
    path = _path(folder, pairing)
    if not path.exists():
        return None
    saved, rewards = read_saved(path, _MAX_BYTES, _parse, "delete it to play it again")
    shape = config.seeds(pairing), seatings(len(pairing)), len(pairing)
    agents = [pinned(name, FIRST_BEST) for name in saved.agents]
    if (saved.setup, agents, rewards.shape) != (_setup(config, pairing), config.names(pairing), shape):
        raise InvalidInputError(
            f"{path} was played with other agents, games, parameters, seating or seed than {CONFIG} has now; "
            "put the config back, or delete the file to play it again"
        )
    return PairingResult(pairing, rewards, saved.distinct_games, teams_in(config, pairing))
