"""The configs of an attack's attackers, which the size of the game decides."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from petri.agents.names import SHIPPED, agent_path, checkpoint_file, split_options
from petri.core.game import Game
from petri.core.spec import GameSpec
from petri.files.configs import ready_configs

from .. import checkpoint
from ..agents.best import shipped_file
from ..run.loading import load_config

SHIPPED_ATTACKER = "best-v2"
"""Not `best`: the benchmark's attacks must stay as they are when a stronger agent ships."""
_SMALL, _LARGE = 100, 800
"""The actions from which a game counts as such."""
_HORIZON = 200
"""A large game with long turns is decided by this step, and has most of its steps still to come."""


def usual_steps(game: Game) -> int:
    """For each attacker."""
    if game.num_actions < _LARGE:
        return 600_000 if game.num_actions < _SMALL else 1_000_000
    return 7_000_000 if game.turns is None else 4_500_000


def attackers(game: Game, victim: str, steps: int) -> Iterator[dict[str, Any]]:
    """A fresh one, and one that begins as the victim or else as the shipped agent. Failing both, a second fresh one."""
    is_large = game.num_actions >= _LARGE
    config: dict[str, Any] = GameSpec.of(game).stored() | {"algorithm": "attacker", "steps": steps, "settings": {}}
    if (recipe := f"{game.name}-{'fast' if is_large else 'quick'}") in ready_configs("train"):
        config |= load_config(recipe).model_dump(include={"settings", "network", "value"})
    if is_large and game.turns is not None:
        config["settings"]["horizon"] = _HORIZON
    config["league"] = {"self_play": 0, "opponents": [victim], "past": 0}
    config["evaluation"] = {"every": -(-steps // 8), "opponents": [victim]}
    yield config

    settings = config["settings"]
    if (start := _network_of(victim, game) or shipped_file(SHIPPED_ATTACKER, game)) is None:
        yield config | {"settings": settings | {"entropy": 0.06}}
    else:
        network, lr = checkpoint.read(start)[0].network.model_dump(), settings.get("lr", 2e-3) / 2
        yield config | {"start_from": str(start), "network": network, "settings": settings | {"lr": lr}}


def _network_of(agent: str, game: Game) -> Path | None:
    base = split_options(agent)[0].strip().lower()
    if base in SHIPPED:
        return shipped_file(base, game)
    path = agent_path(agent)
    return checkpoint_file(path) if path and checkpoint.read(Path(path))[0].play != "algorithm" else None
