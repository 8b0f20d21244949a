"""A run's folder: its resolved config, its metrics and its checkpoints."""

import csv
import io
import json
import platform
import time
from importlib.metadata import version
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from petri.storage import as_cell, write_atomically, write_yaml

from .config import Config

_PACKAGES = ("petri-arena", "torch", "numba", "numpy", "gymnasium", "pettingzoo")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.best = path / "checkpoints" / "best.safetensors"
        self.last = path / "checkpoints" / "last.safetensors"
        self.metrics = path / "metrics.csv"

    def begin(self, config: Config) -> None:
        about = {"version": 1, "seed": config.seed, "python": platform.python_version(), "machine": platform.machine()}
        about["packages"] = {package: version(package) for package in _PACKAGES}
        write_yaml(self.config, config.model_dump(mode="json"))
        write_atomically(self.path / "run.json", json.dumps(about, indent=2).encode())


class Metrics:
    """Writes each row to CSV and to TensorBoard. Rows after `steps`, which a killed run left behind, are dropped."""

    def __init__(self, folder: RunFolder, steps: int, columns: list[str]) -> None:
        self._path, self._columns = folder.metrics, ["steps", *columns]
        text = self._path.read_text("utf-8", "replace") if self._path.exists() else ""
        whole_rows = csv.reader(text[: text.rfind("\n") + 1].splitlines()[1:])
        kept = [row for row in whole_rows if row and row[0].isdecimal() and int(row[0]) <= steps]
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows([[as_cell(column) for column in self._columns], *kept])
        write_atomically(self._path, table.getvalue().encode())
        self._events = folder.path / "tensorboard" / f"events.out.tfevents.{time.time_ns()}.petri"
        self._events.parent.mkdir(exist_ok=True)
        self._emit(Event(file_version="brain.Event:2"))
        self._emit(Event(step=steps + 1, session_log=SessionLog(status=SessionLog.START)))

    def write(self, steps: int, figures: dict[str, float]) -> None:
        cells = [f"{figures[column]:.8g}" if column in figures else "" for column in self._columns[1:]]
        with self._path.open("a", encoding="utf-8", newline="") as file:
            file.write(",".join([str(steps), *cells]) + "\n")
        values = [Summary.Value(tag=name, simple_value=figure) for name, figure in figures.items()]
        self._emit(Event(step=steps, summary=Summary(value=values)))

    def _emit(self, event: Event) -> None:
        """Written here and now: torch's writer has a thread of its own, where a full disk would go unreported."""
        event.wall_time = time.time()
        with self._events.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
