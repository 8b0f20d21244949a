"""A run's metrics, as CSV and for TensorBoard."""

import contextlib
import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from torch.utils.tensorboard import SummaryWriter

from petri.errors import InvalidInputError, StorageError
from petri.files.storage import as_cell, write_atomically

from .folder import RunFolder

_ROW = re.compile(rb"(\d{1,18})(,[-+.\w]*)*\r?\n")
_LONGEST_LINE = 2**20


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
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
        self._events = folder.path / "tensorboard"
        with _writing(self._events):
            self._board = SummaryWriter(self._events, purge_step=steps + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):  # `write` has flushed, and reported any fault.
            self._board.close()

    def write(self, steps: int, metrics: dict[str, float]) -> None:
        cells = [f"{metrics[column]:.8g}" if column in metrics else "" for column in self._columns[1:]]
        with _writing(self._path), self._path.open("ab") as file:
            file.write((",".join([str(steps), *cells]) + "\n").encode())
        with _writing(self._events):
            for name, value in metrics.items():
                self._board.add_scalar(name, value, steps)
            self._board.flush()
