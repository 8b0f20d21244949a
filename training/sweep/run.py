"""Train every run of a sweep, here or on a Ray cluster, or go on with one."""

import contextlib
import functools
import os
from pathlib import Path
from typing import Any

from petri.agents.names import agent_path, checkpoint_file
from petri.errors import InvalidInputError
from petri.files.storage import claim_folder
from petri.jobs.pool import Failure, Job, Workers, run_jobs
from petri.jobs.progress import progress_bar
from petri.jobs.ray import start_workers

from .. import given
from ..algorithms.registry import spelt_out
from ..config import Config
from ..plugin import require_training
from ..run.folder import RunFolder
from .config import Plan, Run, SweepLike, dotted, load_sweep
from .folder import Finished, other_config, read_finished, read_plan, setup, write_finished, write_plan, write_summary

Rows = list[dict[str, Any]]


def run_sweep(
    plan: Plan | SweepLike,
    out: str | Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    trust: bool = False,
    quiet: bool = False,
) -> Rows:
    """Train every run into a new or empty folder, and return a row for each. A run that fails raises nothing.

    `plan` may also be whatever `load_sweep` takes. `workers` is how many cores to use, all by default, and `ray` the
    address of a Ray cluster to train on.
    """
    plan, folder = plan if isinstance(plan, Plan) else load_sweep(plan), Path(out)
    with start_workers(workers, ray, _local_gpus(plan, ray)) as pool:
        jobs = _checked_jobs(plan.runs(), folder, trust, away=ray is not None)
        with claim_folder(folder, new=True):
            write_plan(folder, plan)
            return _train(plan, folder, jobs, pool, quiet)


def resume_sweep(
    folder: str | Path, *, workers: int | None = None, ray: str | None = None, trust: bool = False, quiet: bool = False
) -> Rows:
    """Train the runs that a folder has not finished, each from its last checkpoint. Code to import needs `trust`."""
    folder = Path(folder)
    plan = read_plan(folder)
    plan.check_trust(folder, trust)
    with start_workers(workers, ray, _local_gpus(plan, ray)) as pool, claim_folder(folder, new=False):
        lacking = [run for run in plan.runs() if read_finished(folder, run) is None]
        for run in plan.runs():
            if run not in lacking:
                RunFolder(folder / run.name).check_best()
        return _train(plan, folder, _checked_jobs(lacking, folder, trust, away=ray is not None), pool, quiet)


def _local_gpus(plan: Plan, ray: str | None) -> list[str]:
    """What `CUDA_VISIBLE_DEVICES` must say to give a run one of this machine's GPUs, if any run asks for one."""
    if ray is not None or all(cell.config.get("device") != "cuda" for cell in plan.cells):
        return []
    require_training("A sweep")
    import torch

    visible, count = os.environ.get("CUDA_VISIBLE_DEVICES"), torch.cuda.device_count()
    if not count:
        raise InvalidInputError("device is cuda, but torch finds no CUDA device; use cpu")
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]


def _checked_jobs(runs: list[Run], folder: Path, trust: bool, *, away: bool) -> list[Job]:
    """Fail now, rather than hours in, if any run could not begin."""
    require_training("A sweep")
    from ..run.loop import checked_run
    from ..run.trainer import Trainer

    jobs, tried = [], set()
    for run in runs:
        config = run.config()
        # Cells that differ only in rates and weights begin alike.
        shape = repr([value for value in dotted(run.cell.config).values() if not isinstance(value, float)])
        try:
            if shape not in tried:
                on_cpu = spelt_out(config).model_copy(update={"device": "cpu"})  # The GPUs are left to the runs.
                checked_run(Trainer(on_cpu, trust=trust), trust)
                tried.add(shape)
            files = _files(config) if away else {}
        except InvalidInputError as error:
            raise InvalidInputError(f"in {run.cell}: {error}") from None
        work = functools.partial(_train_one, run, trust, given.pack(config.names))
        jobs.append(
            Job(run.name, work, config.threads * config.workers, int(config.device == "cuda"), folder / run.name, files)
        )
    return jobs


def _files(config: Config) -> dict[str, Path]:
    """The checkpoints that a run reads. They keep their paths on a worker, since its metrics are named after them."""
    paths = (config.start_from, *map(agent_path, (*config.league.opponents, *config.evaluation.opponents)))
    files = {}
    for path in filter(None, paths):
        if Path(path).anchor or ".." in Path(path).parts:
            raise InvalidInputError(
                f"{path} cannot be sent to a Ray worker: name it by a relative path without `..`, "
                "after copying or linking it into the working directory"
            )
        files[checkpoint_file(path).as_posix()] = checkpoint_file(path)
    return files


def _train_one(run: Run, trust: bool, passed: bytes, folder: Path) -> Finished | Failure:
    """In a worker."""
    require_training("A sweep")
    from ..run.loop import resume, train

    given.unpack(passed)
    config = run.config()
    if not (folder / "config.yaml").exists():
        result = train(config, folder, trust=trust, show_progress=False)
    elif (stored := RunFolder(folder).read_config()).names != config.names or spelt_out(stored) != spelt_out(config):
        raise other_config(folder)
    else:  # The code that the plan itself names was allowed when the sweep was begun or resumed.
        result = resume(folder, trust=trust or config.code is not None, show_progress=False)
    if not result.finished:
        return Failure(f"its worker was told to stop at step {result.steps:,}", lost=True)
    return Finished(setup=setup(run), steps=result.steps, seconds=round(result.seconds, 1), scores=result.scores)


def _train(plan: Plan, folder: Path, jobs: list[Job], workers: Workers, quiet: bool) -> Rows:
    runs = {run.name: run for run in plan.runs()}
    rows = {name: _row(run, read_finished(folder, run)) for name, run in runs.items()}
    write_summary(folder, list(rows.values()))
    with (
        progress_bar(len(jobs), "runs", not quiet) as bar,
        contextlib.closing(run_jobs(jobs, workers, bar.say)) as outcomes,
    ):
        for done, (index, outcome) in enumerate(outcomes, 1):
            name = jobs[index].name
            if isinstance(outcome, Failure):
                news = f"failed: {outcome.cause}"
            else:
                write_finished(folder, runs[name], outcome)
                news = ", ".join(f"{key} {score:.3f}" for key, score in outcome.scores.items())
            rows[name] = _row(runs[name], outcome)
            write_summary(folder, list(rows.values()))
            bar.say(f"{done}/{len(jobs)}: {name} {news}")
            bar.advance()
    return list(rows.values())


def _row(run: Run, outcome: Finished | Failure | None) -> dict[str, Any]:
    row = {"run": run.name, "config": run.cell.base, "settings": run.cell.settings, "seed": run.seed}
    row |= {"status": "unfinished", "trained": None, "seconds": None, "scores": {}, "error": None}
    if isinstance(outcome, Finished):
        row |= {"status": "finished", "trained": outcome.steps, "seconds": outcome.seconds, "scores": outcome.scores}
    elif outcome is not None:
        row |= {"status": "failed", "error": outcome.headline}
    return row
