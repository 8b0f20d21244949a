"""A training run from start to end: progress, evaluation, checkpoints, and stopping safely."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from petri.agents.loading import load_agent
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError, StorageError, require
from petri.evaluation.match import play_match
from petri.evaluation.replay import record_match
from petri.files.schema import validate
from petri.files.storage import claim_folder
from petri.jobs.progress import progress_bar

from .. import checkpoint
from ..agents.network import NetworkAgent
from ..algorithms.learner import DivergedError, Learner
from ..algorithms.trainer import Trainer
from ..config import Config
from .folder import RunFolder, pinned_metrics
from .metrics import Metrics

_COLUMNS = (
    "seconds",
    "samples",
    "lr",
    "loss",
    "policy_loss",
    "value_loss",
    "entropy",
    "kl",
    "clip_fraction",
    "explained_variance",
)
_SAVE_EVERY_SECONDS = 60.0
_REPLAYS = 2
"""Of each match of an evaluation."""
_EVALUATION_SEED = 2**40
"""Far from the seeds that people give to matches, so that their games are not those that picked the best."""


@dataclass(frozen=True)
class Result:
    folder: Path
    steps: int
    seconds: float
    finished: bool
    """False if a signal stopped the run."""
    scores: dict[str, float]
    """Of the best checkpoint, at its evaluation."""


def train(config: Config, out: str | Path, *, trust: bool = False, show_progress: bool = True) -> Result:
    """Train into a new or empty folder. `trust` lets checkpoints that the config names import their networks."""
    folder = RunFolder(Path(out))
    with _threads(config.threads):
        run = prepare(config.resolved(), trust)
        with claim_folder(folder.path, new=True):
            folder.begin(run.config)
            return run.go(folder, show_progress)


def resume(path: str | Path, *, trust: bool = False, show_progress: bool = True) -> Result:
    """Go on from a run's last checkpoint. A run that names code to import needs `trust`."""
    folder = RunFolder(Path(path))
    config = folder.read_config()
    config.check_trust(path, trust)
    with _threads(config.threads), claim_folder(folder.path, new=False):
        if folder.last.exists():
            return _restored(config, folder, trust).go(folder, show_progress)
        if folder.best.exists():  # Beginning again would overwrite it.
            raise InvalidInputError(
                f"{path} cannot go on without {folder.last}. To begin anew with its weights, set start_from={path}"
            )
        return prepare(config, trust).go(folder, show_progress)


def prepare(config: Config, trust: bool) -> "_Run":
    """A run before its first step, with its agents loaded and its network built. Nothing is written."""
    run = _Run(config, trust)
    if config.start_from is not None:
        run.trainer.start_from(Path(config.start_from), trust=trust)
    return run


def _restored(config: Config, folder: RunFolder, trust: bool) -> "_Run":
    """The checkpoint must hold the config's network, so its size bounds that before any of it is allocated."""
    if not folder.last.is_file():
        raise InvalidInputError(f"{folder.last}: not a plain file")
    metadata, arrays = checkpoint.read(folder.last)
    with checkpoint.reading(folder.last):
        saved, wanted = ([GameSpec.of(game) for game in each.games()] for each in (metadata, config))
    if (saved, metadata.network) != (wanted, config.network):
        raise InvalidInputError(f"{folder.last} is of another game or network than {folder.config}")
    notes = validate(checkpoint.TrainerState, metadata.training, str(folder.last))
    checkpoint.policy_of(metadata, arrays, folder.last, trust=trust)
    run = _Run(config, trust)
    with checkpoint.reading(folder.last):
        run.trainer.load(metadata.steps, notes, arrays)
    run.seconds, run.top_score, run.best_scores = notes.seconds, notes.top_score, pinned_metrics(notes.scores)
    return run


def _learner(config: Config, trust: bool) -> Learner:
    if config.algorithm != "sb3":
        return Trainer(config, trust=trust)
    require("The algorithm sb3", "train", "stable_baselines3", "sb3_contrib")
    from ..algorithms.sb3 import Sb3Trainer

    return Sb3Trainer(config, trust=trust)


class _Run:
    def __init__(self, config: Config, trust: bool) -> None:
        self.config, self.trainer = config, _learner(config, trust)
        self.seconds, self.top_score = 0.0, 0.0
        self.best_scores: dict[str, float] = {}
        self.tests: dict[str, Any] = {}
        for index, game in enumerate(self.trainer.games):
            for name in config.evaluation.opponents:
                opponents = [load_agent(name, config.seed, trust=trust) for _ in range(game.players - 1)]
                opponents[0].check(game)
                self.tests[f"score/{name}" + (f"/setup{index}" if index else "")] = game, opponents

    def go(self, folder: RunFolder, show_progress: bool) -> Result:
        try:
            return self._go(folder, show_progress)
        except DivergedError as error:
            raise DivergedError(f"{error}; try a lower lr. The last good weights are in {folder.last}") from None
        except StorageError as error:
            raise StorageError(f"{error}. Mend that, then go on with --resume {folder.path}") from error

    def _go(self, folder: RunFolder, show_progress: bool) -> Result:
        config, trainer = self.config, self.trainer
        with (
            _stop_requests() as stop,
            progress_bar(config.steps, "steps", show_progress) as bar,
            contextlib.ExitStack() as stack,
        ):
            if trainer.steps < config.steps:
                folder.note_versions(config, trainer.device.type, trainer.steps)
            metrics = stack.enter_context(Metrics(folder, trainer.steps, [*_COLUMNS, *self.tests]))
            if not folder.last.exists():
                self._save(folder)
            started, saved = time.monotonic() - self.seconds, time.monotonic()
            while trainer.steps < config.steps and not stop.is_set():
                before = trainer.steps
                figures = trainer.iterate()
                every = config.evaluation.every
                due = trainer.steps // every > before // every or trainer.steps >= config.steps
                if due:
                    figures |= (scores := self._evaluate(folder))
                    bar.say(f"step {trainer.steps:,}: " + ", ".join(f"{k} {v:.3f}" for k, v in scores.items()))
                self.seconds = time.monotonic() - started
                metrics.write(trainer.steps, figures | {"seconds": self.seconds})
                if due or stop.is_set() or before == 0 or time.monotonic() - saved > _SAVE_EVERY_SECONDS:
                    self._save(folder)
                    saved = time.monotonic()
                bar.show(trainer.steps)
            if stop.is_set():
                self._save(folder)
        return Result(folder.path, trainer.steps, self.seconds, trainer.steps >= config.steps, self.best_scores)

    def _evaluate(self, folder: RunFolder) -> dict[str, float]:
        """Later weights become the best unless they fall short of the top score by more than its standard error."""
        metadata, games = self.trainer.metadata(), self.config.evaluation.games
        scores = {}
        for number, (name, (game, opponents)) in enumerate(self.tests.items(), 1):
            learner = NetworkAgent("learner", self.trainer.policy, self.trainer.games)
            match = play_match(game, [learner, *opponents], games, _EVALUATION_SEED + metadata.steps)
            record_match(game, match, folder.replays(metadata.steps, number, match.names[1]), limit=_REPLAYS)
            scores[name] = match.score()
        mean = sum(scores.values()) / len(scores)
        if mean >= self.top_score - math.sqrt(sum((s * (1 - s) + 0.01) / games for s in scores.values())) / len(scores):
            checkpoint.write(folder.best, metadata, checkpoint.weights(self.trainer.policy, "policy"))
            self.top_score, self.best_scores = max(self.top_score, mean), scores
        return scores

    def _save(self, folder: RunFolder) -> None:
        notes, arrays = self.trainer.save()
        notes |= {"seconds": self.seconds, "top_score": self.top_score, "scores": self.best_scores}
        metadata = self.trainer.metadata()
        if metadata.steps and not self.best_scores:  # Before the first evaluation, the latest is the best there is.
            checkpoint.write(folder.best, metadata, checkpoint.weights(self.trainer.policy, "policy"))
        checkpoint.write(folder.last, metadata.model_copy(update={"training": notes}), arrays)


@contextlib.contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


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
