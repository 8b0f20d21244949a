"""What the rules make of a training config: its track, and where it breaks them."""

import filecmp

from petri.agents.names import SEARCHERS, SHIPPED, agent_path, checkpoint_file, display_name, split_options
from petri.core.game import Game
from petri.core.spec import same_game

from ..agents.best import FOLDER
from ..config import Config
from ..networks.encoder import uses_features
from .tasks import TASKS

_LAST_ROLLOUT = 0.05
"""The share by which a run may pass the budget, since it ends only between rollouts."""


def track_of(config: Config) -> str:
    """The planner's proposals are as hand-made as the features are."""
    is_taught = config.algorithm == "expert" and config.search.method == "turns"
    return "features" if is_taught or uses_features(config.network, config.games()[0]) else "observation"


def trains_on(config: Config, task: str) -> bool:
    """Whether it plays the task's game and no other. It may keep to the first few of the task's boards."""
    return all(_is_part_of(game, TASKS[task].make_game()) for game in config.games())


def _is_part_of(game: Game, whole: Game) -> bool:
    some = {key: value for key, value in game.parameters().items() if key == "num_boards"}
    return game.name == whole.name and same_game(game, type(whole)(**whole.parameters() | some))


def over_budget(task: str, steps: int | None) -> list[str]:
    budget = TASKS[task].budget
    return [f"it took {steps:,} steps, and the budget is {budget:,}"] if (steps or 0) > budget else []


def violations(config: Config, task: str, steps: int | None = None) -> list[str]:
    """Each way in which a run breaks a task's rules, in words. `steps` is how far it came, if it has begun."""
    found = [] if trains_on(config, task) else [f"it trains on another game than that of {task}"]
    ended_in_time = steps is None or steps <= TASKS[task].budget * (1 + _LAST_ROLLOUT)
    found += over_budget(task, config.steps if ended_in_time else steps)
    if steps is not None and steps < config.steps:
        found.append(f"it stopped at step {steps:,} of {config.steps:,}")
    if config.start_from is not None:
        found.append("it starts from trained weights")
    meets_its_league = config.algorithm != "psro" and config.league.self_play < 1
    for name in config.league.opponents:
        if meets_its_league and _is_of_a_panel(name):
            found.append(f"it trains against {display_name(name)}, whose like is on the panel")
        elif agent_path(name):
            found.append("it trains against weights that were trained outside its budget")
    return list(dict.fromkeys(found))


def _is_of_a_panel(name: str) -> bool:
    """With any search, and under any label or path."""
    if path := agent_path(name):
        weights = checkpoint_file(path)
        return weights.is_file() and any(filecmp.cmp(weights, it, False) for it in FOLDER.glob("*/*.safetensors"))
    base = split_options(name)[0].strip().lower()
    return base in ("heuristic", "best", *SHIPPED) or base.startswith(SEARCHERS)
