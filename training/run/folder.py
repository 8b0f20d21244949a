"""A run's folder: its resolved config, its metrics and its checkpoints."""

import json
import platform
import re
from importlib.metadata import version
from pathlib import Path

from petri.agents.names import BEST_CHECKPOINT, FIRST_BEST, pinned
from petri.errors import InvalidInputError
from petri.files.storage import write_atomically, write_yaml

from ..config import Config, load_config

_PACKAGES = ("petri-arena", "torch", "numba", "numpy", "gymnasium", "pettingzoo")
_SB3_PACKAGES = ("stable-baselines3", "sb3-contrib")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.best = path / BEST_CHECKPOINT
        self.last = path / "checkpoints" / "last.safetensors"
        self.metrics = path / "metrics.csv"

    def replays(self, steps: int, number: int, opponent: str) -> Path:
        """For one of an evaluation's matches. An opponent's name may be a path, or anything else."""
        name = "-".join(re.findall("[A-Za-z0-9]+", opponent))[-40:]
        return self.path / "replays" / f"step-{steps}" / f"{number}-{name}"

    def begin(self, config: Config) -> None:
        write_yaml(self.config, config.model_dump(mode="json"))

    def read_config(self) -> Config:
        """As `Config.resolved` gives it today."""
        if not self.config.is_file():
            raise InvalidInputError(f"{self.path} is not a run folder: it has no config.yaml")
        return load_config(self.config).with_best(FIRST_BEST).resolved()

    def note_versions(self, config: Config, device: str, steps: int) -> None:
        """Write `run.json`. A run that goes on with other versions gets another such file, named after the step."""
        packages = _PACKAGES + _SB3_PACKAGES * (config.algorithm == "sb3")
        about = {"version": 1, "seed": config.seed, "python": platform.python_version(), "machine": platform.machine()}
        about |= {"device": device, "packages": {package: version(package) for package in packages}}
        content, first = json.dumps(about, indent=2).encode(), self.path / "run.json"
        if not steps or not first.is_file():
            write_atomically(first, content)
        elif first.stat().st_size != len(content) or first.read_bytes() != content:
            write_atomically(self.path / f"run-from-{steps}.json", content)


def pinned_metric(name: str) -> str:
    """Today's name for a metric that a folder holds. Release 0.1 wrote `score/best`."""
    return re.sub(r"(?<=^score/)[^/]+", lambda agent: pinned(agent[0], FIRST_BEST), name)


def pinned_metrics(metrics: dict[str, float]) -> dict[str, float]:
    return {pinned_metric(name): value for name, value in metrics.items()}
