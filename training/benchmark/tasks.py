"""The tasks of version 2, which are data in `petri/evaluation/tasks/v2.toml`. No torch."""

import tomllib
from collections.abc import Iterable
from importlib.resources import files

from petri.core.game import Game
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError, choose

_V2 = tomllib.loads((files("petri.evaluation") / "tasks" / "v2.toml").read_text("utf-8"))
VERSION: int = _V2["version"]
SEED: int = _V2["seed"]


class Task(GameSpec):
    """Its own game is the one to train on."""

    core: bool = False
    budget: int
    """Environment steps of every seat. A search's simulated ones are not counted."""
    scored_on: str | None = None
    """Another preset, if the agent is not scored on the one that it trained on."""
    panel: dict[str, int]
    """The opponents, with the games against each."""
    exact: bool = False
    """Whether NashConv is computed."""
    attack_steps: int = 0
    """For each attacker, or 0 if the task has no attack."""
    partners: dict[str, int] = {}
    """With the games beside each, against a team of `partners_against`."""
    partners_against: str = ""

    def scored_game(self) -> Game:
        return self.make_game(variant=self.scored_on or self.variant)


# Validating them would import every game along with the command.
TASKS = {name: Task.model_construct(**task) for name, task in _V2["tasks"].items()}
CORE = tuple(name for name, task in TASKS.items() if task.core)


def chosen_tasks(names: str | Iterable[str]) -> list[str]:
    """In the benchmark's order. A name may also be `core` or `all`, and a text may list several with commas."""
    groups = {"core": CORE, "all": tuple(TASKS)} | {name: (name,) for name in TASKS}
    words = [
        word for name in ([names] if isinstance(names, str) else names) for word in name.split(",") if word.strip()
    ]
    if not (chosen := {task for word in words for task in groups[choose("task", word, groups)]}):
        raise InvalidInputError("name at least one task, or core, or all")
    return [name for name in TASKS if name in chosen]
