"""A run's folder: its resolved config, its metrics and its checkpoints."""

import contextlib
import csv
import io
import json
import platform
import re
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from petri.errors import InvalidInputError, StorageError
from petri.files.storage import as_cell, write_atomically, write_yaml

from ..config import Config

_PACKAGES = ("petri-arena", "torch", "numba", "numpy", "gymnasium", "pettingzoo")
_SB3_PACKAGES = ("stable-baselines3", "sb3-contrib")
_ROW = re.compile(rb"(\d{1,18})(,[-+.\w]*)*\r?\n")
_LONGEST_LINE = 2**20


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.best = path / "checkpoints" / "best.safetensors"
        self.last = path / "checkpoints" / "last.safetensors"
        self.metrics = path / "metrics.csv"

    def replays(self, steps: int, number: int, opponent: str) -> Path:
        """For one of an evaluation's matches. An opponent's name may be a path, or anything else."""
        name = "-".join(re.findall("[A-Za-z0-9]+", opponent))[-40:]
        return self.path / "replays" / f"step-{steps}" / f"{number}-{name}"

    def begin(self, config: Config) -> None:
        write_yaml(self.config, config.model_dump(mode="json"))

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


@contextlib.contextmanager
def _appending(path: Path) -> Iterator[BinaryIO]:
    try:
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            yield file
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}. What was saved before is unharmed") from error


def _rows(path: Path, steps: int) -> Iterator[bytes]:
    """The whole rows up to `steps`."""
    if not path.exists():
        return
    if not path.is_file():
        raise InvalidInputError(f"{path}: not a plain file")
    with path.open("rb") as file:
        while line := file.readline(_LONGEST_LINE):
            if (row := _ROW.fullmatch(line)) and int(row[1]) <= steps:
                yield line


class Metrics:
    """Writes each row to CSV and to TensorBoard. Rows after `steps`, which a killed run left behind, are dropped."""

    def __init__(self, folder: RunFolder, steps: int, columns: list[str]) -> None:
        self._path, self._columns = folder.metrics, ["steps", *columns]
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(map(as_cell, self._columns))
        write_atomically(self._path, header.getvalue().encode() + b"".join(_rows(self._path, steps)))
        self._events = folder.path / "tensorboard" / f"events.out.tfevents.{time.time_ns()}.petri"
        self._emit(Event(file_version="brain.Event:2"))
        self._emit(Event(step=steps + 1, session_log=SessionLog(status=SessionLog.START)))

    def write(self, steps: int, figures: dict[str, float]) -> None:
        cells = [f"{figures[column]:.8g}" if column in figures else "" for column in self._columns[1:]]
        with _appending(self._path) as file:
            file.write((",".join([str(steps), *cells]) + "\n").encode())
        values = [Summary.Value(tag=name, simple_value=figure) for name, figure in figures.items()]
        self._emit(Event(step=steps, summary=Summary(value=values)))

    def _emit(self, event: Event) -> None:
        """Written here and now: torch's writer has a thread of its own, where a full disk would go unreported."""
        event.wall_time = time.time()
        with _appending(self._events) as file:
            RecordWriter(file).write(event.SerializeToString())
