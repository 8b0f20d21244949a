"""The configs of an attack's attackers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from petri.agents.spec import AgentSpec
from petri.core.game import Game
from petri.core.spec import GameSpec
from petri.evaluation.benchmark import Attack

from .. import checkpoint
from ..agents.best import shipped_file
from ..algorithms.attacker import AttackerSettings

_SMALL = 100
"""The number of actions from which a game is more than tiny."""


def usual_steps(game: Game, attack: Attack) -> int:
    """For each attacker."""
    if game.num_actions < attack.large_from:
        return 600_000 if game.num_actions < _SMALL else 1_000_000
    return 7_000_000 if game.turns is None else 4_500_000


def attackers(game: Game, victim: str, steps: int, attack: Attack) -> Iterator[dict[str, Any]]:
    """The fresh learner, then those that begin as the victim and as the shipped agent, or else another fresh one."""
    config = attack.recipe(game) | GameSpec.of(game).stored()
    config["algorithm"], config["steps"] = "attacker", steps
    config["league"]["opponents"] = [victim]
    config["evaluation"] = {"every": -(-steps // attack.points), "games": attack.point_games, "opponents": [victim]}
    yield config

    settings, starts = config["settings"], dict[Path, str]()
    for name, file in filter(None, (_network_of(agent, game) for agent in (victim, attack.warm_start))):
        starts.setdefault(file, name)
    if not starts:
        yield config | {"settings": settings | {"entropy": attack.cold_entropy}}
    for file, name in list(starts.items())[: 1 + attack.always_warm]:
        warm = settings | attack.warm_settings
        warm["lr"] = warm.get("lr", AttackerSettings().lr) * attack.warm_lr_share
        network, league = checkpoint.read(file)[0].network.model_dump(), config["league"] | {"self_play": 0}
        yield config | {"start_from": name, "network": network, "settings": warm, "league": league}


def _network_of(agent: str, game: Game) -> tuple[str, Path] | None:
    """What `start_from` calls an agent's weights, and their file."""
    spec = AgentSpec.parse(agent).pinned()
    if spec.source == "shipped":
        return (spec.target, file) if (file := shipped_file(spec.target, game)) else None
    if spec.path is None or checkpoint.read(spec.path)[0].play == "algorithm":
        return None
    return str(spec.files[0]), spec.files[0]
