"""A whole study in one folder: train the seeds, score them, attack them, and write the results."""

import functools
import os
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, cast

from petri.agents.spec import AgentSpec
from petri.core.usage import Usage
from petri.errors import InvalidInputError
from petri.evaluation.benchmark import Benchmark, BenchmarkLike
from petri.files.schema import Model
from petri.files.storage import other_work, write_atomically
from petri.jobs.pool import Job
from petri.jobs.record import Record, digest
from petri.jobs.runner import start_runner

from .. import given
from ..run.folder import RunFolder
from ..run.loading import ConfigLike
from ..sweep.config import Cell, Run
from ..sweep.folder import PLAN
from ..sweep.run import local_gpus, train_plan
from .plan import Study, plan_study, read_study
from .results import STUDY, TRACKS, Attack, Costs, result_path, weights_path
from .scoring import Scored, attack_seed, finish, score_seed
from .submissions import of_run, verdict

RUNS, RESULTS, _SCORES, _ATTACKS = "runs", "results", "scores", "attacks"
_SENT = "scored-agent.safetensors"
"""Where a cluster's worker finds the agent."""


class _Attacked(Model):
    found: Attack


def run_study(
    config: ConfigLike | Study,
    out: str | os.PathLike[str],
    *,
    benchmark: BenchmarkLike = None,
    tasks: str | Iterable[str] = "core",
    seeds: int | None = None,
    attacks: int = 3,
    method: str | None = None,
    track: str | None = None,
    simulated_steps: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    trust: bool = False,
    quiet: bool = False,
    **overrides: Any,
) -> list[dict[str, Any]]:
    """Train, score and attack a config on tasks of a benchmark. Returns the result of each task and cell.

    Args:
        config: a ready study's name, or a training config as `train` takes it. Each task replaces its game.
        out: a new or empty folder, or one that holds the same study, which then goes on. `petri report` reads it.
        benchmark: `v2`, or the path of a benchmark's file.
        tasks: their names, or `core` or `all`.
        seeds: how many to train, from seed 0 on. The default is the benchmark's number.
        attacks: how many of those are also attacked.
        method: the name to show.
        track: `observation` also picks that network, if the config names none.
        simulated_steps: for each run, if your own algorithm searches.
        workers: how many cores to use, all by default.
        ray: the address of a Ray cluster to work on.
        trust: let the benchmark's file import the code that it names.
        **overrides: keys of the config, such as `lr=1e-3`, `grid={"epochs": [1, 2]}` or `tuning_trials=40`.
    """
    about: dict[str, Any] = {"benchmark": benchmark, "tasks": tasks, "seeds": seeds, "attacks": attacks}
    about |= {"method": method, "track": track, "simulated_steps": simulated_steps, "trust": trust}
    study = config if isinstance(config, Study) else plan_study(config, overrides, **about)
    return _carry_out(study, Path(out), workers, ray, quiet, same_code=True)


def resume_study(
    folder: str | os.PathLike[str],
    *,
    workers: int | None = None,
    ray: str | None = None,
    trust: bool = False,
    quiet: bool = False,
) -> list[dict[str, Any]]:
    """Do what a study's folder has not finished, even if your code has been edited. Code to import needs `trust`."""
    study = read_study(Path(folder))
    study.sweep.check_trust(Path(folder), trust)
    study.benchmark.checked(trust)
    return _carry_out(study, Path(folder), workers, ray, quiet, same_code=False)


def _carry_out(
    study: Study, folder: Path, workers: int | None, ray: str | None, quiet: bool, *, same_code: bool
) -> list[dict[str, Any]]:
    """Begin or resume. `same_code` refuses runs that were made before the user's algorithm or network was edited."""
    records: dict[str, Record[Any]] = {}

    def judging(run: Run, _: object) -> Iterator[Job]:
        for job in _judging(study, folder, run, runner.is_remote):
            records[job.name] = cast(Record[Any], job.record)
            yield job

    with start_runner(workers, ray, local_gpus(study.sweep, ray), quiet=quiet) as runner:
        if is_new := runner.claim(folder / STUDY):
            write_atomically(folder / STUDY, study.model_dump_json(indent=1).encode())
        elif not study.is_same(stored := read_study(folder)):
            for name, then in stored.benchmark.fingerprints.items():
                if study.benchmark.fingerprints.get(name, then) != then:
                    raise InvalidInputError(f"{folder} was begun before {name} changed; put that back")
            raise other_work(folder)
        for run in study.sweep.runs():
            if not RunFolder(folder / RUNS / run.name).last.exists():
                _forget(folder, run)
        try:
            train_plan(study.sweep, folder / RUNS, runner, True, judging, same_code=same_code)
        finally:
            if is_new and not (folder / RUNS / PLAN).exists():  # It could not begin, so leave the folder free.
                (folder / STUDY).unlink()
        runner.check()
        return [_result(study, folder, cell, records) for cell in study.sweep.cells]


def _forget(folder: Path, run: Run) -> None:
    """Remove what was found of a deleted run. Mended code may give the same checkpoint again, and play it otherwise."""
    for record in folder.glob(f"{_SCORES}/{run.name}-*.json"):
        record.unlink()
    for attack in folder.glob(f"{_ATTACKS}/{run.name}-*"):
        shutil.rmtree(attack)


def _judging(study: Study, folder: Path, run: Run, is_remote: bool) -> Iterator[Job]:
    """The jobs that score and attack a finished run. They are done again whenever its weights are other ones."""
    benchmark, task = study.benchmark, study.result_of(run.cell).task
    last = RunFolder(folder / RUNS / run.name).last.absolute()
    agents, setup = {run.name: AgentSpec.parse(last).fingerprint()}, digest([benchmark.fingerprint, task])
    files, agent = {}, str(last)
    if is_remote:
        sent = [path for name in benchmark.tasks[task].opponents for path in benchmark.agent(name).files]
        files = {_SENT: last} | {path.relative_to(benchmark.folder).as_posix(): path for path in sent}
        agent, benchmark = _SENT, benchmark.model_copy(update={"folder": ""})

    def job(kind: str, model: type[Model], work: Callable[..., Model], place: Path | None) -> Job:
        name, own = (
            f"{run.name}-{kind}",
            functools.partial(work, benchmark, task, agent, given.pack(run.config().names)),
        )
        record = Record(folder / _SCORES / f"{name}.json", model, setup, agents, other_setup=None)
        return Job(name, own, folder=place, files=files, record=record)

    yield job("score", Scored, _score, None)
    if benchmark.tasks[task].attack_steps and run.seed in study.sweep.seeds[: study.attacks]:
        yield job("attack", _Attacked, _attack, folder / _ATTACKS / f"{run.name}-{digest([agents, agent])[:8]}")


def _score(benchmark: Benchmark, task: str, agent: str, passed: bytes) -> Scored:
    """In a worker. The code that the study names was allowed when it was begun or resumed."""
    given.unpack(passed)
    return score_seed(benchmark, task, AgentSpec.parse(Path(agent)), threads=1, trust=True)


def _attack(benchmark: Benchmark, task: str, agent: str, passed: bytes, folder: Path) -> _Attacked:
    """In a worker, likewise."""
    given.unpack(passed)
    return _Attacked(found=attack_seed(benchmark, task, AgentSpec.parse(Path(agent)), 1, True, folder))


def _result(study: Study, folder: Path, cell: Cell, records: dict[str, Record[Any]]) -> dict[str, Any]:
    planned, declared = study.result_of(cell), Costs(simulated_steps=study.simulated_steps)
    task, method, runs = planned.task, planned.method, [Run(cell, seed) for seed in study.sweep.seeds]
    seeds = [of_run(AgentSpec.parse(folder / RUNS / run.name), study.benchmark, declared) for run in runs]
    scored: list[Any] = [records[f"{run.name}-score"].read() for run in runs]
    attacked: list[Any] = [records[name].read() for run in runs if (name := f"{run.name}-attack") in records]
    entry = verdict(study.benchmark, task, method, planned.track, seeds, Usage.total(it.in_play for it in scored))
    entry = entry.model_copy(update={"tuning_trials": planned.tuning_trials})
    if planned.track not in (None, entry.track):
        warnings.warn(f"on {task}, {method} used what is hand-made, and is on the features track", stacklevel=2)
    for track in set(TRACKS) - {entry.track}:  # Runs that were trained again may have changed the track.
        (stale := result_path(folder / RESULTS, entry.model_copy(update={"track": track}))).unlink(missing_ok=True)
        weights_path(stale).unlink(missing_ok=True)
    return finish(entry, seeds, scored, [it.found for it in attacked], result_path(folder / RESULTS, entry))
