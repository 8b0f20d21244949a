"""The state of a run that release 0.1 saved, in the form that its algorithm takes today."""

from typing import Any

import numpy as np
import torch

from petri.compiled.record import Array

from ..checkpoint import Metadata, section
from ..config import Config


def state_of_version_1(config: Config, metadata: Metadata, arrays: dict[str, Array]) -> dict[str, Any]:
    def tensors(name: str) -> dict[str, torch.Tensor]:
        return {key: torch.tensor(array) for key, array in section(arrays, name).items()}

    fixed, snapshots = len(config.league.opponents), metadata.training["snapshots"]
    past = range(min(snapshots, config.league.past))
    opponents = {
        "weights": {fixed + index: tensors(f"past{index}") for index in past},
        "places": list(range(fixed + len(past))),
        "scores": arrays["league"].copy(),
        "snapshots": snapshots,
        "steps": metadata.steps,
    }
    moments = {name.partition(".")[0] for name in arrays if name.startswith("adam")}
    own, *of_games = metadata.training["generators"]
    state = {
        "policy": tensors("policy"),
        "optimiser": {"state": {int(name.removeprefix("adam")): tensors(name) for name in moments}},
        "generator": own,
    }
    if config.algorithm == "sb3":
        envs = section(arrays, "envs") | {"generator": of_games[0]} if metadata.steps else {}
        return state | {"steps": metadata.steps, "opponents": opponents, "envs": envs}
    games = [_games(section(arrays, f"table{index}")) | {"generator": it} for index, it in enumerate(of_games)]
    return state | {"collector": {"steps": metadata.steps, "opponents": opponents, "games": games}}


def _games(table: dict[str, Array]) -> dict[str, Any]:
    games = table["unfinished_games"]
    pending = section(table, "unfinished") | {"games": games, "rewards": np.zeros(games.shape, np.float32)}
    return {name: array.copy() for name, array in table.items()} | {"pending": pending}
