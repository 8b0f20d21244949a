"""The agents that are to be scored, by method and seed, with what is known of their training."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from petri.agents.spec import AgentSpec, numbered
from petri.core.usage import Usage
from petri.errors import InvalidInputError
from petri.evaluation.benchmark import MAX_SEEDS, Benchmark
from petri.files.schema import validate

from .. import checkpoint
from ..config import BUILT_IN, Config, method_name
from ..run import logger, metrics
from ..run.budget import Strides
from ..run.folder import RunFolder
from ..sweep.folder import PLAN, read_plan
from . import rules
from .results import Costs, Entry, Point, repeated

_NAMES = {"alphazero": "AlphaZero", "sb3": "MaskablePPO", "expert": "Expert iteration", "attacker": "Attacker"}


@dataclass(frozen=True)
class Submission:
    """One seed of a method."""

    agent: AgentSpec
    """For a run, its last weights."""
    fingerprint: str
    method: str
    """The name that its label, its sweep or its algorithm gives."""
    costs: Costs
    used: Usage
    """In training: what Petri saw and, unless it saw everything, what is declared."""
    checked: bool = False
    config: Config | None = None
    curve: list[Point] = field(default_factory=list)
    stopped_at: int | None = None
    """The step of a run that has not reached its end."""
    log: logger.Log | None = None
    """In place of a config, for a run that a `Logger` wrote."""
    saved: Path | None = None
    """The file of that run's agent."""

    @property
    def seed(self) -> int | None:
        return None if (run := self.config or self.log) is None else run.seed


def usual_name(algorithm: str) -> str:
    return _NAMES.get(algorithm, algorithm.upper()) if algorithm in BUILT_IN else method_name(algorithm)


def of_run(spec: AgentSpec, benchmark: Benchmark, declared: Costs, method: str | None = None) -> Submission:
    """`spec` names a run folder. A cost that Petri measured replaces the `declared` one."""
    folder = RunFolder(Path(spec.target))
    config = folder.read_config()
    if not folder.last.is_file():
        raise InvalidInputError(f"{folder.path} has no {folder.last.name}, and the weights that count are the last")
    metadata = checkpoint.read(folder.last)[0]
    seen, counted = Usage.total(metadata.usage), metadata.steps
    saw_every_step = bool(metadata.usage) and seen.steps >= counted
    # Petri cannot see what a user's opponent is made of, or how long that was trained.
    checked = saw_every_step and not any(it.source in ("class", "llm", "object") for it in rules.league_of(config))
    used = seen if checked else Usage.total([seen, rules.declared_usage(config)])
    steps = seen.steps if saw_every_step else max(counted, declared.steps or 0)
    cpu = round(seen.cpu_seconds, 1) if metadata.usage else None
    if not saw_every_step and declared.cpu_seconds is not None:
        cpu = declared.cpu_seconds
    costs = Costs(steps=steps, simulated_steps=_simulated(config, steps, declared), cpu_seconds=cpu)

    column, curve = f"score/{benchmark.curve.opponent}", []
    for row in metrics.read_metrics(folder.path / metrics.FILE):
        if column in row and 0 < row["steps"] <= counted:
            so_far = round(row["cpu_seconds"], 1) if saw_every_step and "cpu_seconds" in row else None
            curve.append(Point(steps=round(steps * row["steps"] / counted), cpu_seconds=so_far, score=row[column]))
    agent = spec.with_path(folder.last)
    method = spec.label or "+".join([method or usual_name(config.algorithm), *spec.options])
    strides = validate(Strides, metadata.training.get("strides", {}), str(folder.last))
    used = used.model_copy(update={"steps": steps})
    stopped_at = counted if counted <= strides.last_start(config) else None
    return Submission(agent, agent.fingerprint(), method, costs, used, checked, config, curve, stopped_at)


def _of_log(spec: AgentSpec, agent: Any, benchmark: Benchmark, declared: Costs, trust: bool) -> Submission:
    """`spec` names a Logger's folder, and `agent` stands in for the one that it holds. Declared costs come first."""
    log, saved = logger.read_log(folder := Path(spec.target)), folder / logger.AGENT
    if spec.options:
        raise InvalidInputError(f"{folder} plays as it was saved, so it takes no +{spec.options[0]}")
    if log.steps is None:
        raise InvalidInputError(f"{folder} has not finished, and the agent that counts is the last")
    if agent is None and not saved.is_file():
        raise InvalidInputError(f"{folder} holds no agent; call the Logger's save_agent before it is closed")
    played = AgentSpec.parse(logger.read_agent(saved, trust) if agent is None else agent)
    steps, timed = max(log.steps, declared.steps or 0), log.cpu_seconds.get(log.steps)
    cpu = timed if declared.cpu_seconds is None else declared.cpu_seconds

    def point(at: int, score: float) -> Point:
        """A declared cost is spread evenly over the run's steps."""
        so_far = log.cpu_seconds.get(at) if declared.cpu_seconds is None else declared.cpu_seconds * at / last
        return validate(Point, {"steps": steps * at // last, "cpu_seconds": so_far, "score": score}, str(folder))

    column, last, rows = f"score/{benchmark.curve.opponent}", log.steps, metrics.read_metrics(folder / metrics.FILE)
    scores = {int(row["steps"]): row[column] for row in rows if column in row and row["steps"]}
    costs = Costs(steps=steps, simulated_steps=declared.simulated_steps, cpu_seconds=cpu)
    used, curve = Usage(steps=steps, games=[log.stored()]), [point(*it) for it in scores.items()]
    name, kept = spec.label or log.name[:60], saved if agent is None else None
    return Submission(played, played.fingerprint(), name, costs, used, curve=curve, log=log, saved=kept)


def _simulated(config: Config, steps: int, declared: Costs) -> int | None:
    """An upper bound, where the config gives one."""
    if config.algorithm == "alphazero":
        return steps * config.search.simulations
    return 0 if config.algorithm in BUILT_IN and config.algorithm != "expert" else declared.simulated_steps


def _submissions(
    spec: AgentSpec, agent: Any, benchmark: Benchmark, task: str, declared: Costs, trust: bool
) -> Iterator[Submission]:
    if (path := spec.path) and (path / logger.FILE).is_file():
        yield _of_log(spec, agent, benchmark, declared, trust)
    elif agent is not None:
        raise InvalidInputError(f"{spec} is not a Logger's folder: it has no {logger.FILE}")
    elif path and (path / PLAN).is_file():
        runs = read_plan(path).runs()
        runs = [it for it in runs if rules.trains_on(rules.declared_usage(it.config()).games, benchmark.tasks[task])]
        if not runs:
            raise InvalidInputError(f"no run of the sweep {path} trains on the game of {task}")
        several = len({run.cell.name for run in runs}) > 1
        for run in runs:
            yield of_run(spec.with_path(path / run.name), benchmark, declared, run.cell.name if several else None)
    elif path and RunFolder(path).config.is_file():
        yield of_run(spec, benchmark, declared)
    elif path and (logs := sorted(path.glob(f"*/{logger.FILE}"))):
        own = benchmark.tasks[task]
        if not (logs := [it.parent for it in logs if rules.trains_on([logger.read_log(it.parent).stored()], own)]):
            raise InvalidInputError(f"no run in {path} trains on the game of {task}")
        yield from (_of_log(spec.with_path(folder), None, benchmark, declared, trust) for folder in logs)
    else:
        yield Submission(spec, spec.fingerprint(), spec.pinned().name[-60:], declared, Usage(steps=declared.steps or 0))


def gather(
    benchmark: Benchmark, task: str, agents: Any, method: str | None, declared: Costs, trust: bool = False
) -> dict[str, list[Submission]]:
    """Each method's seeds, by its name.

    Runs of one config are one method, as are logged runs of one name and the same settings. Any other agent is a method
    of its own, unless `method` or a label joins it to others.
    """
    groups: dict[tuple[str, str], list[Submission]] = defaultdict(list)
    named = list(agents) if isinstance(agents, list | tuple | Mapping) else [agents]
    for name, spec in zip(named, numbered(map(AgentSpec.parse, named)), strict=True):
        agent = agents[name] if isinstance(agents, Mapping) else None
        for it in _submissions(spec, agent, benchmark, task, declared, trust):
            if it.log is not None:
                recipe = repr([it.log.name, sorted(it.log.settings.items())])
            elif it.config is None:
                recipe = "" if method or spec.label else it.fingerprint
            else:
                recipe = repr([it.config.model_dump(exclude={"seed", "variant"}), spec.search])
            groups[method or it.method, recipe].append(it)
    if not groups:
        raise InvalidInputError("name at least one agent to score")
    methods = {name: seeds for (name, _), seeds in groups.items()}
    if len(methods) < len(groups):
        raise InvalidInputError(
            "these agents are not seeds of one method, but would share a name; label them, as in wide=runs/a"
        )
    for seeds in methods.values():
        if len(seeds) > MAX_SEEDS:
            raise InvalidInputError(f"a result holds at most {MAX_SEEDS} seeds, and there are {len(seeds)}")
        if twice := repeated((it.seed, it.fingerprint) for it in seeds):
            raise InvalidInputError(f"{twice} is given twice, which would narrow the intervals")
    return methods


def verdict(
    benchmark: Benchmark, task: str, method: str, track: str | None, seeds: Sequence[Submission], in_play: Usage
) -> Entry:
    """`track` is the declared one. `in_play` is what the agents used in choosing their moves as they were scored."""
    found, is_run = [], seeds[0].config is not None
    # A run's agent is judged as its training is. Any other is whatever it is declared to be, unless it reads more.
    asked = is_run and bool(set(in_play.agents) - {"random"})
    borrowed = Usage(weights=in_play.weights if is_run else [])
    for it in seeds:
        # A loop of one's own also stops only between rollouts.
        aim = it.config.steps if it.config else benchmark.tasks[task].budget if it.log else None
        found += rules.violations(benchmark, task, Usage.total([it.used, borrowed]), aim)
        if it.config and it.stopped_at is not None:
            found.append(f"it stopped at step {it.stopped_at:,} of {it.config.steps:,}")
    is_hand_made = asked or in_play.hand_made or any(it.used.hand_made for it in seeds)
    about = {"benchmark": benchmark.model_copy(update={"folder": ""}), "task": task, "method": method}
    about |= {
        "checked": all(it.checked for it in seeds),
        "track": "features" if is_hand_made else track or "observation",
    }
    return validate(Entry, about | {"violations": list(dict.fromkeys(found))}, "")
