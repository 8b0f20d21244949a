"""A training run from start to end: progress, evaluation, checkpoints, and stopping safely."""

import contextlib
import math
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from petri.errors import InvalidInputError, StorageError, require
from petri.evaluation.match import wilson_interval
from petri.files.schema import Model, Real, validate
from petri.files.storage import claim_folder, unused_folder
from petri.jobs.progress import progress_bar

from .. import checkpoint
from ..agents.network import evaluating
from ..algorithms.descent import DivergedError
from ..algorithms.peers import WorkerError
from ..algorithms.registry import spelt_out
from ..config import Config, Share
from .evaluation import Evaluator
from .folder import RunFolder
from .loading import ConfigLike, load_config
from .metrics import FILE, MetricsWriter, pinned_metrics, read_metrics
from .trainer import Saved, Trainer
from .workers import follow_if_launched, trainer_for

Callback = Callable[[dict[str, float], int], object]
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
    """Of the best checkpoint, at its evaluation."""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The 95% interval of each of those."""

    def __iter__(self) -> Iterator[dict[str, float]]:
        return iter(read_metrics(self.folder / FILE))


class _Progress(Model):
    """What the loop itself needs in order to resume."""

    seconds: Annotated[Real, Field(ge=0, le=1e12)]
    top_score: Share
    scores: dict[str, Share]


def train(
    config: ConfigLike,
    out: str | os.PathLike[str] | None = None,
    *,
    callbacks: Sequence[Callback] = (),
    trust: bool = False,
    show_progress: bool = True,
    **overrides: Any,
) -> Result:
    """Train into a new or empty folder.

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
    with trainer_for(spelt_out(config), trust) as trainer:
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
    with claim_folder(folder.path, new=False):
        saved = _last_checkpoint(folder, config)
        with trainer_for(spelt_out(config), trust, saved, folder.last) as trainer:
            run = checked_run(trainer, trust)
            if saved is not None:
                _go_on_from(run, saved[0].training, folder)
            return run.go(folder, callbacks, show_progress)


def checked_run(trainer: Trainer, trust: bool) -> "_Run":
    """With its opponents loaded, and a state that can be saved. Nothing is written."""
    require("Training", "train", "tensorboard")
    trainer.state()
    return _Run(trainer, trust)


def _last_checkpoint(folder: RunFolder, config: Config) -> Saved | None:
    if not folder.last.exists():
        if folder.best.exists():  # Beginning again would overwrite it.
            remedy = f"To begin anew with its weights, set start_from={folder.path}"
            raise InvalidInputError(f"{folder.path} cannot go on without {folder.last}. {remedy}")
        return None
    if not folder.last.is_file():
        raise InvalidInputError(f"{folder.last}: not a plain file")
    metadata, arrays = checkpoint.read(folder.last)
    if (workers := 1 + len(metadata.others_states)) != config.workers:
        raise InvalidInputError(f"{folder.last} was saved by {workers} workers; put that number back in the config")
    return metadata, arrays


def _go_on_from(run: "_Run", stored: dict[str, Any], folder: RunFolder) -> None:
    progress = validate(_Progress, {key: stored.get(key) for key in _Progress.model_fields}, str(folder.last))
    run.seconds, scores = progress.seconds, pinned_metrics(progress.scores)
    if folder.best.exists():
        folder.check_best()
    elif scores:
        warnings.warn(f"{folder.best} is missing, so the latest weights take its place", stacklevel=3)
    # Scores against other opponents than today's say nothing about which weights are the best.
    if folder.best.exists() and scores.keys() == run.evaluator.matches.keys():
        run.top_score, run.best_scores = progress.top_score, scores


class _Run:
    def __init__(self, trainer: Trainer, trust: bool) -> None:
        self.trainer, config = trainer, trainer.config
        self.config, evaluation = config, config.evaluation
        self.evaluator = Evaluator(
            trainer.context.games, evaluation.opponents, evaluation.games, config.seed, trust, config.held_out_games()
        )
        if evaluation.setups:
            self.evaluator.check(trainer.agent())
        self.seconds, self.top_score = 0.0, 0.0
        self.best_scores: dict[str, float] = {}

    def go(self, folder: RunFolder, callbacks: Sequence[Callback], show_progress: bool) -> Result:
        config, trainer = self.config, self.trainer
        try:
            with (
                _stop_requests() as stop,
                progress_bar(config.steps, "steps", show_progress) as bar,
                MetricsWriter(folder.path, trainer.steps, ["seconds", *self.evaluator.matches]) as writer,
            ):
                self._begin(folder)
                started, saved = time.monotonic() - self.seconds, time.monotonic()
                while trainer.steps < config.steps and not stop.is_set():
                    before, every = trainer.steps, config.evaluation.every
                    metrics = trainer.iterate()
                    if due := trainer.steps // every > before // every or trainer.steps >= config.steps:
                        metrics |= (scores := self._evaluate(folder))
                        bar.say(f"step {trainer.steps:,}: " + ", ".join(f"{k} {v:.3f}" for k, v in scores.items()))
                    metrics["seconds"] = self.seconds = time.monotonic() - started
                    writer.write(trainer.steps, metrics)
                    if due or before == 0 or time.monotonic() - saved > _SAVE_EVERY_SECONDS:
                        self._save(folder)
                        saved = time.monotonic()
                    for callback in callbacks:
                        try:
                            callback(dict(metrics), trainer.steps)
                        except StopIteration:
                            stop.set()
                    bar.show(trainer.steps)
                if stop.is_set():
                    self._save(folder)
        except DivergedError as error:
            raise DivergedError(f"{error}; try a lower lr. The last good weights are in {folder.last}") from None
        except WorkerError as error:
            raise WorkerError(f"{error}. The last checkpoint is whole; go on with --resume {folder.path}") from None
        except StorageError as error:
            raise StorageError(f"{error}. Mend that, then go on with --resume {folder.path}") from error
        intervals = {name: wilson_interval(score, config.evaluation.games) for name, score in self.best_scores.items()}
        finished = trainer.steps >= config.steps
        return Result(folder.path, trainer.steps, self.seconds, finished, self.best_scores, intervals)

    def _begin(self, folder: RunFolder) -> None:
        """Whatever happens next, the folder can be resumed and, after any step, played."""
        trainer, finished = self.trainer, self.trainer.steps >= self.config.steps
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
        checkpoint.write(folder.last, metadata.model_copy(update={"training": progress}), arrays)


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a request to stop after this iteration. A second one acts at once."""
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def request(*_: object) -> None:
        stop.set()
        restore()

    for number in numbers:
        signal.signal(number, request)
    try:
        yield stop
    finally:
        restore()
