"""Tune a config: run the trials, run the best of them again, and write what was found."""

import dataclasses
import functools
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from petri.agents.spec import AgentSpec
from petri.core.usage import Usage
from petri.errors import InvalidInputError, PetriError, require
from petri.evaluation.benchmark import Benchmark, BenchmarkLike
from petri.files.schema import validate
from petri.files.storage import other_work, write_atomically
from petri.jobs.pool import Failure, Job
from petri.jobs.record import Record, digest
from petri.jobs.runner import Runner, start_runner

from ..plugin import require_training
from ..run.folder import RunFolder
from ..run.loading import ConfigLike
from ..study import rules
from ..sweep.run import check_cell, files_of, known_of, local_gpus, training_job
from . import output
from .judges import judge
from .plan import FIRST_SEED, PLAN, Effort, Tuning, plan_tuning, read_tuning
from .trials import Outcome, Slot, Trials

_RUNS, _OUTCOMES = "runs", "outcomes"
_RANDOM_TRIALS = 10
"""With the config's own. Later ones are chosen by what the earlier found."""


def run_tuning(
    config: ConfigLike | Tuning,
    out: str | os.PathLike[str],
    *,
    trials: int = 40,
    benchmark: BenchmarkLike = None,
    tasks: str | Iterable[str] | None = None,
    track: str | None = None,
    finalists: int = 4,
    seeds: int = 3,
    at_once: int = 4,
    workers: int | None = None,
    ray: str | None = None,
    trust: bool = False,
    quiet: bool = False,
    **overrides: Any,
) -> dict[str, Any]:
    """Search for a config's settings. Returns what `petri tune --json` prints: `config` is the path of `best.yaml`.

    Args:
        config: as `run_study` takes it. Its `search_space` replaces the algorithm's.
        out: a new or empty folder, or one that holds the same tuning, which then goes on, also to more trials.
        trials: how many settings to try. The first are the config's own.
        benchmark: `v2`, or the path of a benchmark's file.
        tasks: their names, or `core` or `all`: each trial trains on all of them. The default is the config's own game.
        track: `observation` also picks that network, if the config names none.
        finalists: how many of the best trials are run again.
        seeds: on how many new seeds.
        at_once: how many trials may be under way together. This changes the search, and `workers` does not.
        workers: how many cores to use, all by default.
        ray: the address of a Ray cluster to work on.
        trust: let a benchmark's file or a checkpoint import the code that it names.
        **overrides: keys of the config, such as `epochs=2`. They are not tuned.
    """
    _require()
    about: dict[str, Any] = {"benchmark": benchmark, "tasks": tasks, "track": track, "at_once": at_once}
    about |= {"trials": trials, "finalists": finalists, "seeds": seeds, "trust": trust}
    tuning = config if isinstance(config, Tuning) else plan_tuning(config, overrides, **about)
    return _carry_out(tuning, Path(out), workers, ray, trust, quiet, same_code=True)


def resume_tuning(
    folder: str | os.PathLike[str],
    *,
    trials: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    trust: bool = False,
    quiet: bool = False,
) -> dict[str, Any]:
    """Go on with a tuning, to more `trials` if you like, even if your code has been edited. Code needs `trust`."""
    _require()
    tuning = read_tuning(Path(folder))
    tuning.check_trust(Path(folder), trust)
    if trials is not None:
        tuning = tuning.model_copy(update={"effort": validate(Effort, dict(tuning.effort) | {"trials": trials}, "")})
    return _carry_out(tuning, Path(folder), workers, ray, trust, quiet, same_code=False)


def _require() -> None:
    require_training("Tuning")
    require("Tuning", "train", "optuna")
    require("Tuning", "plot", "matplotlib")


def _carry_out(
    tuning: Tuning, folder: Path, workers: int | None, ray: str | None, trust: bool, quiet: bool, *, same_code: bool
) -> dict[str, Any]:
    with start_runner(workers, ray, local_gpus(tuning.base, ray), quiet=quiet) as runner:
        if not runner.claim(folder / PLAN) and not tuning.is_same(read_tuning(folder)):
            raise other_work(folder)
        trials = Trials(tuning, folder)
        if len(trials.settings) > tuning.effort.trials:
            raise InvalidInputError(f"{folder} holds {len(trials.settings):,} trials already; ask for no fewer")
        for cell in tuning.base.cells:
            check_cell(tuning.run(cell, {}, FIRST_SEED).cell, set(), trust, away=runner.is_remote)
        search = _Search(trials, folder, runner, trust, same_code)
        first = list(search.jobs())  # It refuses outcomes of other code, before the plan is written over.
        write_atomically(folder / PLAN, tuning.model_dump_json(indent=1).encode())
        runner.run(first, "runs", search.follow, output.news, expected=search.expected(len(first)))
        shutil.rmtree(folder / _RUNS, ignore_errors=True)
        return output.write_findings(trials, folder)


class _Search:
    """Lists each run as soon as all that decides it is known.

    A trial is chosen from the outcomes of those at least `at_once` before it, whichever others have ended. So neither
    the workers nor an interruption can change it.
    """

    def __init__(self, trials: Trials, folder: Path, runner: Runner, trust: bool, same_code: bool) -> None:
        self._trials, self._tuning, self._folder = trials, trials.tuning, folder
        self._is_remote, self._trust, self._same_code = runner.is_remote, trust, same_code
        self._records: dict[Slot, Record[Outcome]] = {}
        self._listed: dict[str, Slot] = {}

    def expected(self, listed: int) -> int:
        """How many runs are still to do, at most."""
        effort, cells = self._tuning.effort, len(self._tuning.judges)
        if self._trials.finalists():
            return listed
        ended = sum(slot.seed >= FIRST_SEED for slot in self._trials.outcomes)
        return cells * (effort.trials + min(effort.finalists, effort.trials) * effort.seeds) - ended

    def jobs(self) -> Iterator[Job]:
        from .sampler import propose

        trials, count = self._trials, self._tuning.effort.trials
        for trial in range(count):
            if trial == len(trials.settings):
                known = 0 if trial < _RANDOM_TRIALS else max(0, trial + 1 - self._tuning.at_once)
                if not all(trials.has_ended(trials.slots(earlier)) for earlier in range(known)):
                    break
                trials.add(propose(self._tuning.space, trials.settings, trials.merits(known)))
            yield from self._lacking(trials.slots(trial))
            if trial + 1 == min(count, _RANDOM_TRIALS):
                self._check_any_works(trial + 1)
        for trial in trials.finalists():
            yield from self._lacking(trials.final_slots(trial))

    def follow(self, job: Job, outcome: Outcome | Failure) -> Iterable[Job]:
        slot = self._listed[job.name]
        if isinstance(outcome, Failure):
            self._records[slot].write(outcome := Outcome(error=_cause(outcome)))
        self._ended(slot, outcome)
        jobs = list(self.jobs())
        output.write_table(self._trials, self._folder)
        return jobs

    def _ended(self, slot: Slot, outcome: Outcome) -> None:
        self._trials.outcomes[slot] = outcome
        shutil.rmtree(self._folder / _RUNS / slot.name, ignore_errors=True)

    def _lacking(self, slots: Iterable[Slot]) -> Iterator[Job]:
        for slot in (slot for slot in slots if slot not in self._records):
            (cell,) = (it for it in self._tuning.base.cells if it.name == slot.cell)
            settings, path = self._trials.settings[slot.trial], self._folder / _OUTCOMES / f"{slot.name}.json"
            record = self._records[slot] = Record(path, Outcome, digest([settings, *slot]))
            try:
                run = self._tuning.run(cell, settings, slot.seed)
                files = files_of(run.cell) if self._is_remote else {}
            except InvalidInputError as error:
                record.write(outcome := Outcome(error=str(error).removeprefix("config: ")))
                self._ended(slot, outcome)
                continue
            known = known_of(run.cell, self._same_code)
            record = self._records[slot] = dataclasses.replace(record, fingerprints=known)
            if (stored := record.read()) is not None:
                self._ended(slot, stored)
                continue
            job = training_job(run, self._folder / _RUNS / slot.name, known, files, self._trust, self._same_code)
            work = functools.partial(_try, job.work, self._tuning.benchmark, slot.cell, self._tuning.judges[slot.cell])
            self._listed[slot.name] = slot
            yield dataclasses.replace(job, name=slot.name, work=work, record=record)

    def _check_any_works(self, count: int) -> None:
        """If all fail, the settings are hardly to blame. Then the failures are forgotten, to be tried again."""
        slots = [slot for trial in range(count) for slot in self._trials.slots(trial)]
        if self._trials.has_ended(slots) and not self._trials.merits(count):
            shutil.rmtree(self._folder / _OUTCOMES)
            cause = self._trials.errors(slots)[0]
            raise PetriError(f"all of the first {count} trials failed, so the search has stopped. The first: {cause}")


def _cause(failure: Failure) -> str:
    """Without any advice about the run's folder, which is about to go."""
    return failure.headline.partition(". The last good weights")[0]


def _try(
    train: Callable[[Path], Any], benchmark: Benchmark | None, task: str, judges: dict[str, int], folder: Path
) -> Outcome | Failure:
    """In a worker: train, and judge the last weights, which are those that a benchmark scores."""
    from .. import checkpoint

    if isinstance(trained := train(folder), Failure):
        return trained
    run = RunFolder(folder)
    config, used = run.read_config(), Usage.total((metadata := checkpoint.read(run.last)[0]).usage)
    used = used.model_copy(update={"steps": max(used.steps, metadata.steps)})
    if benchmark is not None and (broken := rules.violations(benchmark, task, used, config.steps)):
        return Failure(f"it broke the rules: {'; '.join(broken)}")
    # The run has just loaded this code, and these judges.
    figures = judge(AgentSpec.parse(run.last).load(config.seed, trust=True), config.games(), judges, config.seed, True)
    return Outcome(figures=figures, cpu_seconds=round(used.cpu_seconds, 1))
