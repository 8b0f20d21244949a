"""An attack's folder: its plan, the sweep of its attackers, their trials, and the result."""

from pathlib import Path
from typing import Any

from petri.core.spec import GameSpec
from petri.errors import InvalidInputError
from petri.evaluation.benchmark import Attack, load_benchmark
from petri.files.schema import Count, Seed, Versioned, validate
from petri.files.storage import read_saved

from ..sweep.folder import PLAN as SWEEP_PLAN
from ..sweep.folder import read_plan

PLAN, ATTACKERS, TRIALS, RESULT = "plan.json", "attackers", "trials", "attack.json"
VERSION = 2
"""Of the result. Version 1 lacks `fresh`."""
GAMES = 2000
"""In the final match, by default."""


class AttackPlan(GameSpec, Versioned):
    agent: str
    fingerprint: str | None
    """The agent's, if it is known."""
    steps: Count
    games: Count | None
    """In the final match, if that is known."""
    seed: Seed
    fresh: bool = False
    """Whether the fresh learner attacks alone."""
    attack: Attack

    def is_same(self, stored: "AttackPlan") -> bool:
        """What `stored` does not know is not compared."""
        unknown = {key for key, value in stored if value is None} | {"variant", "version"}
        return self.model_dump(mode="json", exclude=unknown) == stored.resolved().model_dump(
            mode="json", exclude=unknown
        )


def plan_file(folder: Path) -> Path:
    """What shows that a folder is an attack's. Release 0.2 kept only the attackers' plan."""
    is_old = not (folder / PLAN).exists() and (folder / ATTACKERS / SWEEP_PLAN).exists()
    return folder / (ATTACKERS if is_old else PLAN)


def read_attack(folder: Path) -> AttackPlan:
    if not (path := plan_file(folder)).exists():
        raise InvalidInputError(f"{folder} is not an attack's folder: it has no {PLAN}")
    if path.name != PLAN:
        return _upgrade(folder)
    return read_saved(path, None, lambda data: validate(AttackPlan, data, ""), "begin the attack again")


def _upgrade(folder: Path) -> AttackPlan:
    config, result = read_plan(folder / ATTACKERS).runs()[0].config(), read_result(folder) or {}
    agent = {"agent": config.evaluation.opponents[0], "fingerprint": None, "attack": load_benchmark("v2").attack}
    counts = {"steps": config.steps, "games": result.get("games"), "seed": config.seed}
    return validate(AttackPlan, config.stored() | agent | counts, str(folder))


def read_result(folder: Path) -> dict[str, Any] | None:
    if not (folder / RESULT).exists():
        return None
    remedy = "delete it, and resuming will write it again"
    return read_saved(folder / RESULT, None, lambda data: dict(data, trials=list(data["trials"])), remedy, VERSION)
