"""A training run from start to end: progress, evaluation, checkpoints, and stopping safely."""

import contextlib
import math
import os
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from petri.errors import InvalidInputError, StorageError, require
from petri.files.schema import Model, Real, validate
from petri.files.storage import claim_folder, unused_folder
from petri.jobs.progress import progress_bar
from petri.jobs.stopping import stop_requests

from .. import checkpoint
from ..agents.network import evaluating
from ..algorithms.distributed import WorkerError
from ..algorithms.optimisation import DivergedError
from ..algorithms.registry import resolve_config
from ..algorithms.tracking import explain_lost
from ..config import Config, Share
from .budget import STATED, Strides
from .callbacks import Callback, call_all
from .evaluation import Evaluator
from .fingerprints import of_code, of_opponents
from .folder import RunFolder
from .loading import ConfigLike, load_config
from .metrics import FILE, MetricsWriter, read_metrics
from .migration import upgrade
from .trainer import Trainer
from .workers import follow_if_launched, trainer_for

_SAVE_EVERY_SECONDS = 60.0


@dataclass(frozen=True)
class Result:
    """It iterates over the rows of the run's metrics, so `pandas.DataFrame(result)` is their table."""

    folder: Path
    """The run's, which `load_agent` takes."""
    steps: int
    """How far it came."""
    seconds: float
    """Of wall time, in all its parts."""
    finished: bool
    """False if a signal or a callback stopped the run."""
    scores: dict[str, float]
    """Of the agent that the folder plays, in games that had no part in choosing it. Empty if the run was never
    evaluated, or a signal stopped it."""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The 95% interval of each of those."""

    def __iter__(self) -> Iterator[dict[str, float]]:
        return iter(read_metrics(self.folder / FILE))


class _Progress(Model):
    """What the loop itself needs in order to resume."""

    seconds: Annotated[Real, Field(ge=0, le=1e12)]
    top_score: Share
    scores: dict[str, Share]
    """Those that made the best checkpoint the best."""
    opponents: dict[str, str] = {}
    code: dict[str, str] = {}
    """Fingerprints, by name."""
    strides: Strides = Strides()


def train(
    config: ConfigLike,
    out: str | os.PathLike[str] | None = None,
    *,
    callbacks: Sequence[Callback] = (),
    trust: bool = False,
    show_progress: bool = True,
    **overrides: Any,
) -> Result:
    """Train into a new or empty folder, or go on with the run of the same config and code that the folder holds.

    Args:
        config: a ready config's name, a YAML file, a mapping of the same keys, or a Config.
        out: the folder. The default is under `runs/`.
        callbacks: each is called after every iteration, with its metrics and the steps so far. One that raises
            StopIteration stops the run, which is saved and can be resumed.
        trust: let checkpoints that the config names import their code.
        **overrides: keys of the config, such as `steps=1e5` or `algorithm=MyClass`.
    """
    follow_if_launched()
    name = os.fspath(config) if isinstance(config, str | os.PathLike) else "run"
    if overrides or not isinstance(config, Config):
        config = load_config(config, overrides, trust=True)
    config = resolve_config(config)
    if out is not None and (folder := RunFolder(Path(out))).config.is_file():
        stored = folder.read_config()  # Its names are compared first, since spelling it out imports them.
        if stored.names != config.names or resolve_config(stored).model_dump(mode="json") != config.model_dump(
            mode="json"
        ):
            raise InvalidInputError(
                f"{out} was begun with another config, and is never overwritten; choose another folder"
            )
        with _resumed(folder, config, trust, same_code=True) as run:
            return run.go(folder, callbacks, show_progress)
    with trainer_for(config, trust) as trainer:
        run = checked_run(trainer, trust)
        with (
            unused_folder(name) if out is None else contextlib.nullcontext(Path(out)) as path,
            claim_folder(path, new=True),
        ):
            (folder := RunFolder(path)).begin(run.config)
            return run.go(folder, callbacks, show_progress)


def resume(
    path: str | os.PathLike[str], *, callbacks: Sequence[Callback] = (), trust: bool = False, show_progress: bool = True
) -> Result:
    """Go on from a run's last checkpoint. A run that names code to import needs `trust`."""
    follow_if_launched()
    folder = RunFolder(Path(path))
    config = folder.read_config()
    config.check_trust(folder.path, trust)
    with _resumed(folder, resolve_config(config), trust, same_code=False) as run:
        return run.go(folder, callbacks, show_progress)


def checked_run(trainer: Trainer, trust: bool) -> "_Run":
    """With its opponents loaded, and a state that can be saved. Nothing is written."""
    require("Training", "train", "tensorboard")
    trainer.state()
    return _Run(trainer, trust)


@contextlib.contextmanager
def _resumed(folder: RunFolder, config: Config, trust: bool, *, same_code: bool) -> Iterator["_Run"]:
    with claim_folder(folder.path, new=False):
        if (saved := _last_checkpoint(folder, config, trust)) is not None:
            progress = validate(_Progress, saved[0].training, str(folder.last))
            if changed := _changed(progress.opponents, of_opponents(config)):
                raise InvalidInputError(
                    f"the opponent {changed} has changed since {folder.path} was saved. "
                    f"Put it back, or begin another run with start_from={folder.last}"
                )
            if same_code and (changed := _changed(progress.code, of_code(config))):
                raise InvalidInputError(
                    f"{changed} has changed since {folder.path} was saved, and a run is never overwritten. "
                    f"Choose another folder, or go on all the same with `petri train --resume {folder.path}`"
                )
        with trainer_for(config, trust, saved, folder.last) as trainer:
            goes_on = saved is not None and trainer.steps <= progress.strides.last_start(config)
            if goes_on and (cause := _lost_state(trainer)):
                raise InvalidInputError(f"{folder.path} cannot go on: {cause}")
            run = checked_run(trainer, trust)
            if saved is not None:
                run.go_on_from(progress, folder)
            yield run


def _last_checkpoint(folder: RunFolder, config: Config, trust: bool) -> checkpoint.Saved | None:
    if not folder.last.exists():
        if folder.best.exists():  # Beginning again would overwrite it.
            remedy = f"To begin anew with its weights, set start_from={folder.path}"
            raise InvalidInputError(f"{folder.path} cannot go on without {folder.last}. {remedy}")
        return None
    if not folder.last.is_file():
        raise InvalidInputError(f"{folder.last}: not a plain file")
    saved = checkpoint.read(folder.last)
    if (workers := 1 + len(saved[0].others_states)) != config.workers:
        raise InvalidInputError(f"{folder.last} was saved by {workers} workers; put that number back in the config")
    with checkpoint.reading(folder.last):
        return upgrade(config, saved, trust)


def _changed(stored: dict[str, str], now: dict[str, str]) -> str | None:
    return next((name for name in stored if now.get(name, stored[name]) != stored[name]), None)


def _lost_state(trainer: Trainer) -> str | None:
    paths = dict.fromkeys(path for own in trainer.of_all_workers("lost") for path in own)
    return explain_lost(trainer.config.algorithm, paths) if paths else None


class _Run:
    def __init__(self, trainer: Trainer, trust: bool) -> None:
        self.trainer, config = trainer, trainer.config
        self.config, evaluation = config, config.evaluation
        self.evaluator = Evaluator(
            trainer.context.games, evaluation.opponents, evaluation.games, config.seed, trust, config.held_out_games()
        )
        if evaluation.setups:
            self.evaluator.check(trainer.agent())
        self.seconds, self.top_score, self.strides = 0.0, 0.0, Strides()
        self.best_scores: dict[str, float] = {}
        self._opponents, self._code = of_opponents(config), of_code(config)

    @property
    def is_finished(self) -> bool:
        return self.trainer.steps > self.strides.last_start(self.config)

    def go_on_from(self, progress: _Progress, folder: RunFolder) -> None:
        self.seconds, self.strides = progress.seconds, progress.strides
        if folder.best.exists():
            folder.check_best()
        elif progress.scores:
            warnings.warn(f"{folder.best} is missing, so the latest weights take its place", stacklevel=2)
        # Scores against other opponents than today's say nothing about which weights are the best.
        if folder.best.exists() and progress.scores.keys() == self.evaluator.matches.keys():
            self.top_score, self.best_scores = progress.top_score, progress.scores

    def go(self, folder: RunFolder, callbacks: Sequence[Callback], show_progress: bool) -> Result:
        try:
            is_signalled = self._train(folder, callbacks, show_progress)
        except DivergedError as error:
            raise DivergedError(f"{error}; try a lower lr. The last good weights are in {folder.last}") from None
        except (StorageError, WorkerError) as error:
            remedy = f"Mend that, then go on from the last checkpoint with --resume {folder.path}"
            raise type(error)(f"{error}. {remedy}") from error
        steps, matches = self.trainer.steps, {}
        if self.best_scores and (self.is_finished or not is_signalled):
            with evaluating(agent := self.trainer.agent_of(folder.best)):
                matches = self.evaluator.play(agent, -1)  # The best of many evaluations is partly luck.
        scores = {name: match.score() for name, match in matches.items()}
        intervals = {name: match.interval() for name, match in matches.items()}
        return Result(folder.path, steps, self.seconds, self.is_finished, scores, intervals)

    def _train(self, folder: RunFolder, callbacks: Sequence[Callback], show_progress: bool) -> bool:
        """Returns whether a signal came."""
        config, trainer, goes_on = self.config, self.trainer, True
        times = ["seconds"] if trainer.usage() is None else ["seconds", "cpu_seconds"]
        with (
            stop_requests() as stop,
            progress_bar(config.steps, "steps", show_progress) as bar,
            MetricsWriter(folder.path, trainer.steps, [*times, *self.evaluator.matches]) as writer,
        ):
            self._begin(folder)
            started, saved = time.monotonic() - self.seconds, time.monotonic()
            while not self.is_finished and goes_on and not stop.is_set():
                before, every = trainer.steps, config.evaluation.every
                metrics = trainer.iterate()
                self.strides = self.strides.after(trainer.steps - before, trainer.next_steps)
                if self.strides.stated is not None and not config.overrun:
                    metrics[STATED] = self.strides.stated
                if due := trainer.steps // every > before // every or self.is_finished:
                    metrics |= (scores := self._evaluate(folder))
                    bar.say(f"step {trainer.steps:,}: " + ", ".join(f"{k} {v:.3f}" for k, v in scores.items()))
                    if all(records := trainer.of_all_workers("usage")):
                        metrics["cpu_seconds"] = sum(record.cpu_seconds for record in records)
                metrics["seconds"] = self.seconds = time.monotonic() - started
                writer.write(trainer.steps, metrics)
                if due or before == 0 or time.monotonic() - saved > _SAVE_EVERY_SECONDS:
                    self._save(folder)
                    saved = time.monotonic()
                try:
                    goes_on = call_all(callbacks, metrics, trainer.steps)
                except BaseException as error:
                    self._save(folder)
                    error.add_note(f"The run is saved at step {trainer.steps:,} in {folder.path}, and can be resumed.")
                    raise
                bar.show(trainer.steps)
            if stop.is_set() or not goes_on:
                self._save(folder)
            return stop.is_set()

    def _begin(self, folder: RunFolder) -> None:
        """Whatever happens next, the folder can be resumed and, after any step, played."""
        trainer, finished = self.trainer, self.is_finished
        if not finished:
            packages = getattr(trainer.algorithm, "packages", ())
            folder.note_versions(self.config.seed, trainer.context.device.type, trainer.steps, packages)
        if rescored := finished and not self.best_scores:
            self._evaluate(folder)
        if rescored or not folder.last.exists() or (trainer.steps and not folder.best.exists()):
            self._save(folder)

    def _evaluate(self, folder: RunFolder) -> dict[str, float]:
        """Later weights become the best unless they fall short of the top score by more than its standard error."""
        agent, games = self.trainer.agent(), self.config.evaluation.games
        with evaluating(agent):
            scores = self.evaluator.scores(agent, self.trainer.steps, folder.path)
        judged = [scores[name] for name in self.evaluator.in_training]
        mean = sum(judged) / len(judged)
        if mean >= self.top_score - math.sqrt(sum((s * (1 - s) + 0.01) / games for s in judged)) / len(judged):
            checkpoint.write(folder.best, *self.trainer.saved(to_resume=False))
            self.top_score, self.best_scores = max(self.top_score, mean), scores
        return scores

    def _save(self, folder: RunFolder) -> None:
        if self.trainer.steps and not self.best_scores:  # Before the first evaluation, the latest is the best there is.
            checkpoint.write(folder.best, *self.trainer.saved(to_resume=False))
        metadata, arrays = self.trainer.saved(to_resume=True)
        progress = {"seconds": self.seconds, "top_score": self.top_score, "scores": self.best_scores}
        progress |= {"opponents": self._opponents, "code": self._code, "strides": self.strides.model_dump()}
        checkpoint.write(folder.last, metadata.model_copy(update={"training": progress}), arrays)
        if cause := _lost_state(self.trainer):  # From this one line, Python shows each text once.
            warnings.warn(f"if this run is stopped, it will refuse to go on: {cause}", stacklevel=1)
