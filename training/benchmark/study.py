"""A whole study in one folder: train the seeds, score them, attack them, and write the results."""

import contextlib
import functools
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from petri.errors import InvalidInputError, PetriError
from petri.files.schema import M, Model, validate
from petri.files.storage import claim_folder, read_saved, write_atomically
from petri.jobs.pool import Failure, Job, run_jobs
from petri.jobs.progress import progress_bar
from petri.jobs.ray import start_workers

from .. import given
from ..run.folder import RunFolder
from ..run.loading import ConfigLike
from ..sweep.config import Run
from ..sweep.folder import PLAN, read_plan
from ..sweep.run import resume_sweep, run_sweep
from .entrants import entry_of, of_run
from .plan import Study, plan_study, read_study
from .results import STUDY, Attack, Costs, SeedResult
from .scoring import attack_seed, finish, score_seed
from .tasks import TASKS

RUNS, RESULTS, _PARTS = "runs", "results", "scores"


def run_study(
    config: ConfigLike | Study,
    out: str | os.PathLike[str],
    *,
    tasks: str | Iterable[str] = "core",
    seeds: int = 5,
    attacks: int = 3,
    method: str | None = None,
    track: str | None = None,
    simulated_steps: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    quiet: bool = False,
    **overrides: Any,
) -> list[dict[str, Any]]:
    """Train, score and attack a config on tasks of benchmark version 2. Returns each task's result.

    Args:
        config: a ready study's name, or a training config as `train` takes it. Each task replaces its game and steps.
        out: a new or empty folder, which `petri report` reads.
        tasks: their names, or `core` or `all`.
        seeds: how many to train, from seed 0 on.
        attacks: how many of those are also attacked.
        method: the name to show.
        track: `observation` also picks that network, if the config names none.
        simulated_steps: for each run, if your own algorithm searches.
        workers: how many cores to use, all by default.
        ray: the address of a Ray cluster to work on.
        **overrides: keys of the config, such as `lr=1e-3`.
    """
    about: dict[str, Any] = {"method": method, "track": track, "simulated_steps": simulated_steps}
    if not isinstance(config, Study):
        config = plan_study(config, overrides, tasks=tasks, seeds=seeds, attacks=attacks, **about)
    with claim_folder(folder := Path(out), new=True):
        write_atomically(folder / STUDY, config.model_dump_json(indent=1).encode())
        try:
            return _carry_out(config, folder, workers, ray, quiet)
        finally:
            if not (folder / RUNS / PLAN).exists():  # It could not begin, so the folder is free for another try.
                (folder / STUDY).unlink()


def resume_study(
    folder: str | os.PathLike[str],
    *,
    workers: int | None = None,
    ray: str | None = None,
    trust: bool = False,
    quiet: bool = False,
) -> list[dict[str, Any]]:
    """Do what a study's folder has not finished. Code to import needs `trust`."""
    study = read_study(folder := Path(folder))
    study.sweep.check_trust(folder, trust)
    with claim_folder(folder, new=False):
        return _carry_out(study, folder, workers, ray, quiet)


def _carry_out(study: Study, folder: Path, workers: int | None, ray: str | None, quiet: bool) -> list[dict[str, Any]]:
    """The code that the plan names was allowed when the study was begun or resumed."""
    options: dict[str, Any] = {"workers": workers, "ray": ray, "trust": True, "quiet": quiet}
    if (folder / RUNS / PLAN).exists():
        if read_plan(folder / RUNS) != study.sweep:
            raise InvalidInputError(f"{folder / RUNS} holds other runs than those of {folder / STUDY}")
        rows = resume_sweep(folder / RUNS, **options)
    else:
        rows = run_sweep(study.sweep, folder / RUNS, **options)
    _check({row["run"]: row["error"] for row in rows if row["status"] != "finished"})

    declared, failed = Costs(simulated_steps=study.simulated_steps), {}
    jobs = [job for job in _jobs(study, folder, declared) if not _part_file(folder, job.name).exists()]
    with (
        start_workers(workers, ray) as pool,
        progress_bar(len(jobs), "scores and attacks", not quiet) as bar,
        contextlib.closing(run_jobs(jobs, pool, bar.say)) as outcomes,
    ):
        for done, (index, part) in enumerate(outcomes, 1):
            if isinstance(part, Failure):
                failed[jobs[index].name] = news = part.headline
            else:
                stored = json.dumps({"version": 1, "found": part.model_dump(mode="json")})
                write_atomically(_part_file(folder, jobs[index].name), stored.encode())
                news = f"{part.score:.3f}"
            bar.say(f"{done}/{len(jobs)}: {jobs[index].name} {news}")
            bar.advance()
    _check(failed)

    results = []
    for cell in study.sweep.cells:
        runs = [Run(cell, seed) for seed in study.sweep.seeds]
        entrants = [of_run(str(folder / RUNS / run.name), declared) for run in runs]
        entry = entry_of(cell.name, entrants, study.method, study.track)
        results.append(finish(entry, entrants, [_scored(study, folder, run) for run in runs], folder / RESULTS))
    return [result.model_dump(mode="json") for result in results]


def _check(failed: dict[str, str]) -> None:
    if failed:
        name, cause = next(iter(failed.items()))
        raise PetriError(f"{len(failed)} of the study's jobs failed, and the rest are kept. {name}: {cause}")


def _is_attacked(study: Study, run: Run) -> bool:
    return TASKS[run.cell.name].attack_steps > 0 and run.seed in study.sweep.seeds[: study.attacks]


def _jobs(study: Study, folder: Path, declared: Costs) -> Iterator[Job]:
    """The attacks come last, since they take longest."""
    kinds: dict[str, Callable[..., Model]] = {"score": functools.partial(_score, declared), "attack": _attack}
    for kind, work in kinds.items():
        for run in study.sweep.runs():
            if kind == "score" or _is_attacked(study, run):
                own = functools.partial(work, run.cell.name, given.pack(run.config().names))
                yield Job(f"{run.name}-{kind}", own, folder=folder / RUNS / run.name)


def _score(declared: Costs, task: str, passed: bytes, run: Path) -> SeedResult:
    """In a worker."""
    given.unpack(passed)
    return score_seed(TASKS[task], of_run(str(run), declared), threads=1, trust=True)


def _attack(task: str, passed: bytes, run: Path) -> Attack:
    """In a worker."""
    given.unpack(passed)
    return attack_seed(TASKS[task], str(RunFolder(run).last), workers=1, trust=True)


def _part_file(folder: Path, job: str) -> Path:
    return folder / _PARTS / f"{job}.json"


def _scored(study: Study, folder: Path, run: Run) -> SeedResult:
    def read(kind: str, model: type[M]) -> M:
        path, remedy = _part_file(folder, f"{run.name}-{kind}"), "delete it, and resuming will write it again"
        return read_saved(path, 2**24, lambda data: validate(model, data["found"], ""), remedy)

    attack = read("attack", Attack) if _is_attacked(study, run) else None
    return read("score", SeedResult).model_copy(update={"attack": attack})
