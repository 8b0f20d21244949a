"""The agents that are to be scored, by method and seed, with what is known of their training."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from petri.agents.loading import load_agent
from petri.agents.names import agent_path, split_label, with_path
from petri.errors import InvalidInputError
from petri.files.schema import validate

from .. import checkpoint, given
from ..config import BUILT_IN, Config, method_name
from ..run import metrics
from ..run.folder import RunFolder
from ..sweep.folder import PLAN, read_plan
from . import rules
from .results import MAX_SEEDS, Costs, Entry, Point

CURVE = "score/heuristic"
_NAMES = {"alphazero": "AlphaZero", "sb3": "MaskablePPO", "expert": "Expert iteration", "attacker": "Attacker"}


@dataclass(frozen=True)
class Entrant:
    """One seed of a method."""

    agent: Any
    """What `load_agent` takes. For a run, it names the last weights."""
    costs: Costs
    config: Config | None = None
    """A run's."""
    curve: list[Point] = field(default_factory=list)
    method: str | None = None
    """The name that its label, its sweep or its algorithm gives."""


def usual_name(algorithm: str) -> str:
    return _NAMES.get(algorithm, algorithm.upper()) if algorithm in BUILT_IN else method_name(algorithm)


def of_run(name: str, declared: Costs, method: str | None = None) -> Entrant:
    """`name` is a run folder, with any label and options. What was measured comes before what is `declared`."""
    folder = RunFolder(Path(agent_path(name) or name))
    config = folder.read_config()
    if not folder.last.is_file():
        raise InvalidInputError(f"{folder.path} has no {folder.last.name}, and the weights that count are the last")
    steps, cores = checkpoint.read(folder.last)[0].steps, config.workers * config.threads
    rows = [row for row in metrics.read_metrics(folder.path / metrics.FILE) if row["steps"] <= steps]
    curve = [
        Point(steps=int(row["steps"]), cpu_seconds=round(row["seconds"] * cores, 1), score=row[CURVE])
        for row in rows
        if CURVE in row
    ]
    costs = {"steps": steps, "simulated_steps": _simulated(config, steps)}
    costs["cpu_seconds"] = round(rows[-1]["seconds"] * cores) if rows else None
    known = declared.model_copy(update={key: value for key, value in costs.items() if value is not None})
    method = split_label(name)[0] or method or usual_name(config.algorithm)
    return Entrant(with_path(name, str(folder.last)), known, config, curve, method)


def _simulated(config: Config, steps: int) -> int | None:
    """At most. None where the config does not tell."""
    if config.algorithm == "alphazero":
        return steps * config.search.simulations
    return 0 if config.algorithm in BUILT_IN and config.algorithm != "expert" else None


def _entrants(agent: Any, task: str, declared: Costs, trust: bool) -> Iterator[Entrant]:
    name = os.fspath(agent) if isinstance(agent, str | os.PathLike) else ""
    if (path := agent_path(name)) and Path(path, PLAN).is_file():
        runs = [run for run in read_plan(Path(path)).runs() if rules.trains_on(run.config(), task)]
        if not runs:
            raise InvalidInputError(f"no run of the sweep {path} trains on the game of {task}")
        several = len({run.cell.name for run in runs}) > 1
        for run in runs:
            yield of_run(with_path(name, str(Path(path, run.name))), declared, run.cell.name if several else None)
    elif path and RunFolder(Path(path)).config.is_file():
        yield of_run(name, declared)
    else:
        yield Entrant(agent, declared, method=load_agent(agent, 0, trust=trust).name[-60:])


def gather(
    task: str, agents: Any, method: str | None, track: str | None, declared: Costs, trust: bool
) -> list[tuple[Entry, list[Entrant]]]:
    """Each method with its seeds. Runs of one config are one method, and so are all the agents that are no runs."""
    groups: dict[str, list[Entrant]] = defaultdict(list)
    for agent in agents if isinstance(agents, list | tuple) else [agents]:
        for entrant in _entrants(agent, task, declared, trust):
            groups[repr(entrant.config and entrant.config.model_dump(exclude={"seed", "variant"}))].append(entrant)
    if not groups:
        raise InvalidInputError("name at least one agent to score")
    entries = [entry_of(task, seeds, method, track) for seeds in groups.values()]
    if len({entry.stem for entry in entries}) < len(entries):
        raise InvalidInputError(
            "these agents were trained by different configs, and would share a name; label them, as in wide=runs/a"
        )
    return list(zip(entries, groups.values(), strict=True))


def entry_of(task: str, seeds: Sequence[Entrant], method: str | None, track: str | None) -> Entry:
    configs = [seed.config for seed in seeds if seed.config is not None]
    if len(seeds) > MAX_SEEDS:
        raise InvalidInputError(f"a result holds at most {MAX_SEEDS} seeds, and there are {len(seeds)}")
    if len({config.seed for config in configs} or set(given.agent_names([it.agent for it in seeds]))) < len(seeds):
        raise InvalidInputError("one seed is given twice, which would narrow the intervals")
    if configs:
        found = [it for seed in seeds if seed.config for it in rules.violations(seed.config, task, seed.costs.steps)]
        if (least := rules.track_of(configs[0])) == "features" and (track or least).lower() == "observation":
            raise InvalidInputError("these runs learn from the features, so their track cannot be observation")
        track = track or least
    elif track is None:
        raise InvalidInputError("say what these agents read, with --track observation or --track features")
    else:
        found = rules.over_budget(task, seeds[0].costs.steps)
    about = {"task": task, "method": method or seeds[0].method, "track": track, "checked": bool(configs)}
    return validate(Entry, about | {"violations": list(dict.fromkeys(found))}, "")
