"""Score a method's agents on a task, and store the result."""

import contextlib
import os
import platform
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import petri
from petri.agents.base import Agent
from petri.agents.labelled import Labelled
from petri.agents.language import language_agent_in
from petri.agents.spec import AgentSpec
from petri.compiled.record import Array
from petri.compiled.threads import cores
from petri.core.checks import check_count
from petri.core.game import Game
from petri.core.usage import Recorder, Usage
from petri.errors import InvalidInputError, choose
from petri.evaluation.benchmark import MAX_SEEDS, Benchmark, BenchmarkLike, load_benchmark
from petri.evaluation.records import GameRecords
from petri.evaluation.results import random_share
from petri.evaluation.scoring import on_any_board, task_match
from petri.exact.exploitability import exploitability
from petri.files.schema import Model, validate
from petri.files.storage import claim_output, write_atomically
from petri.jobs.progress import progress_bar

from .. import checkpoint
from ..attack.run import run_attack
from ..config import MAX_STEPS
from .results import (
    POINTS,
    TRACKS,
    Attack,
    Costs,
    Entry,
    Result,
    SeedResult,
    result_path,
    weights_path,
    write_result,
)
from .submissions import Submission, gather, verdict

_LETTERS = {points: letter for letter, points in POINTS.items()}


class Scored(Model):
    """One agent's games, and its NashConv."""

    found: SeedResult
    in_play: Usage = Usage()
    """What it used in choosing its moves, besides its own weights."""


def score_method(
    task: str,
    agents: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    benchmark: BenchmarkLike = None,
    method: str | None = None,
    track: str | None = None,
    attacks: int = 0,
    steps: int | None = None,
    simulated_steps: int | None = None,
    cpu_seconds: float | None = None,
    tuning_trials: int | None = None,
    threads: int | None = None,
    trust: bool = False,
    quiet: bool = False,
) -> list[dict[str, Any]]:
    """Score agents on a task of a benchmark. Returns each method's result, as its file holds it.

    Args:
        task: such as `fungal-small-v3`.
        agents: a sweep's folder, or a list of whatever `load_agent` takes. Runs of one config are a method's seeds.
            So are a Logger's folders. A dict gives each of those its agent, in place of the one that it saved.
        out: a folder for the results, which `petri report` reads. It may hold others, and none is overwritten.
        benchmark: the path of a benchmark's file, for a task that does not ship.
        method: the name to show. It makes agents that are no runs the seeds of one method.
        track: `observation` or `features`. A run needs none.
        attacks: how many of the seeds are also attacked.
        steps: what training one seed took. With `simulated_steps` and `cpu_seconds`, it is for what Petri did not see.
        tuning_trials: how many settings were tried in choosing these.
        threads: the result does not depend on it.
    """
    benchmark = load_benchmark(benchmark, tasks=[task], trust=trust)
    task, attacks = choose("task", task, benchmark.tasks), check_count("attacks", attacks, 0, MAX_SEEDS)
    own, track = benchmark.tasks[task], None if track is None else choose("track", track, TRACKS)
    declared = validate(Costs, {"steps": steps, "simulated_steps": simulated_steps, "cpu_seconds": cpu_seconds}, "")
    methods, results = gather(benchmark, task, agents, method, declared, trust), []
    trials = None if tuning_trials is None else check_count("tuning_trials", tuning_trials, 0, MAX_STEPS)
    paths: dict[tuple[str, ...], Path] = {}

    def admit(name: str, scored: Sequence[Scored]) -> Entry:
        """The verdict so far, with a file held for it. An agent's moves may show that it is on the other track."""
        entry = verdict(benchmark, task, name, track, methods[name], Usage.total(it.in_play for it in scored))
        if track not in (None, entry.track):
            raise InvalidInputError(f"{name} uses what is hand-made, such as the features, so it cannot be observation")
        if out is not None and entry.identity not in paths:
            paths[entry.identity] = path = result_path(Path(out), entry, paths.values())
            stack.enter_context(claim_output(path))
            if path.exists():
                raise InvalidInputError(f"{path} is never overwritten; choose another folder or another name")
        return entry.model_copy(update={"tuning_trials": trials})

    with contextlib.ExitStack() as stack, on_any_board():
        for name, seeds in methods.items():
            for seed in seeds:
                seed.agent.load(benchmark.seed, trust=trust).check(own.scored_game())
            if track is None and seeds[0].config is None:
                raise InvalidInputError("say what these agents read, with --track observation or --track features")
            admit(name, [])
        games = sum(map(len, methods.values())) * sum([*own.panel.values(), *own.partners.values()])
        bar = stack.enter_context(progress_bar(games, "games", not quiet))
        for name, seeds in methods.items():
            scored: list[Scored] = []
            attacked: list[Attack] = []
            for seed in seeds:
                scored.append(score_seed(benchmark, task, seed.agent, threads or cores(), trust, bar.advance))
                entry = admit(name, scored)
            for seed in seeds[: attacks if own.attack_steps else 0]:
                bar.say(f"attacking {name}, agent {len(attacked) + 1}")
                attacked.append(attack_seed(benchmark, task, seed.agent, threads, trust))
            results.append(finish(entry, seeds, scored, attacked, paths.get(entry.identity)))
    return results


class _Recorded(Labelled):
    """Plays as `agent`, and records what that uses. Its opponents move outside the record."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.name, agent)
        self.recorder = Recorder()

    def choose_on_threads(self, game: Game, states: Array, which: Array, rngs: Array, threads: int) -> Array:
        with self.recorder.recording():
            return self.agent.choose_on_threads(game, states, which, rngs, threads)


def score_seed(
    benchmark: Benchmark,
    task: str,
    spec: AgentSpec,
    threads: int,
    trust: bool,
    progress: Callable[[int], None] | None = None,
) -> Scored:
    own, agent = benchmark.tasks[task], spec.load(benchmark.seed, trust=trust)
    recorded, options = _Recorded(agent), {"threads": threads, "progress": progress, "trust": trust}
    random = np.zeros(2, np.int64)

    def outcomes(other: str, games: int, as_partner: bool) -> str:
        match = task_match(benchmark, task, recorded, other, games, as_partner=as_partner, **options)
        random[:] += GameRecords.of(match.games).random_moves()[0]
        return "".join(_LETTERS[played.points(0)] for played in match.games)

    found: dict[str, Any] = {"panel": {name: outcomes(name, games, False) for name, games in own.panel.items()}}
    found["partners"] = {name: outcomes(name, games, True) for name, games in own.partners.items()}
    found |= random_share(*random)
    if own.exact and not language_agent_in(agent):  # That would take millions of replies.
        with on_any_board():
            measured = exploitability(own.scored_game(), agent, seed=benchmark.seed, threads=threads)
        found |= {"nash_conv": measured.nash_conv, "nash_conv_samples": measured.samples}
    used = recorded.recorder.usage()
    others = [name for name in used.weights if Path(name) != spec.path]
    return Scored(found=SeedResult(**found), in_play=used.model_copy(update={"weights": others}))


def attack_seed(
    benchmark: Benchmark, task: str, agent: AgentSpec, workers: int | None, trust: bool, out: Path | None = None
) -> Attack:
    own = benchmark.tasks[task]
    options: dict[str, Any] = {"steps": own.attack_steps, "games": benchmark.attack.games, "seed": benchmark.seed}
    options |= {"fresh": own.fresh_attack}
    with on_any_board():
        found = run_attack(
            own.scored_game(), agent, out, benchmark=benchmark, workers=workers, trust=trust, quiet=True, **options
        )
    curve = found["fresh"]["curve"] if own.fresh_attack else []
    return Attack(attacker=found["attacker"], score=found["score"], games=found["games"], curve=curve)


def finish(
    entry: Entry, seeds: Sequence[Submission], scored: Sequence[Scored], attacked: Sequence[Attack], path: Path | None
) -> dict[str, Any]:
    """The result, as its file holds it. `attacked` is of the first few seeds.

    With a `path` it is written there, beside the first seed's weights if they are all there is to its agent.
    """
    rows = [
        dict(part.found) | dict(seed.costs) | {"seed": seed.seed, "agent": seed.fingerprint, "curve": seed.curve}
        for seed, part in zip(seeds, scored, strict=True)
    ]
    for row, seed in zip(rows, seeds, strict=True):
        if seed.log is not None and seed.log.games != entry.benchmark.curve.games:
            row["curve_games"] = seed.log.games
    for row, attack in zip(rows, attacked, strict=False):
        row["attack"] = attack
    if path is not None and (first := seeds[0].agent).path and first.path.is_file() and not first.options:
        checkpoint.copy_to_play(first.path, weights_path(path))
        rows[0]["weights"] = weights_path(path).name
    elif path is not None and seeds[0].saved is not None:
        write_atomically(copy := weights_path(path, seeds[0].saved.suffix), seeds[0].saved.read_bytes())
        rows[0]["weights"] = copy.name
    versions = {"petri": petri.__version__, "python": platform.python_version()}
    versions |= {package: version(package) for package in ("torch", "numpy", "numba")}
    result = validate(Result, dict(entry) | {"versions": versions, "seeds": rows}, "")
    if path is not None:
        write_result(path.parent, result, path)
    return result.model_dump(mode="json")
