"""Write results so that a crash or a second process can spoil nothing."""

import contextlib
import io
import itertools
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from petri.errors import InvalidInputError, StorageError
from petri.files.yaml import read_text

_LOCK = ".lock"
T = TypeVar("T")


def write_atomically(path: Path, content: bytes) -> None:
    """After any crash, the file is whole: as it was or as it should be."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise StorageError(f"cannot write {path}: {error.strerror}. What was saved before is unharmed") from error


def write_yaml(path: Path, data: Any) -> None:
    from ruamel.yaml import YAML

    writer, text = YAML(typ="safe", pure=True), io.BytesIO()
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(data, text)
    write_atomically(path, text.getvalue())


def read_saved(path: Path, max_bytes: int, parse: Callable[[Any], T], remedy: str) -> T:
    """Read a JSON file that Petri wrote, at format version 1. `remedy` says what to do if it is damaged."""
    try:
        data = json.loads(read_text(path, max_bytes))
        if not data["version"] > 1:
            return parse(data)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InvalidInputError(f"{path} is cut off or damaged ({error}); {remedy}") from None
    raise InvalidInputError(f"{path} has format version {data['version']}; it needs a newer Petri")


def unused_folder(config: str) -> Path:
    """Where a command writes without `--out`: under `runs/`, named after its config and numbered if need be."""
    names = (Path("runs", Path(config).stem + (f"-{n}" if n > 1 else "")) for n in itertools.count(1))
    return next(name for name in names if not name.exists())


def as_cell(text: str) -> str:
    """Keep a spreadsheet from reading a name as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


@contextlib.contextmanager
def claim_folder(folder: Path, *, new: bool) -> Iterator[None]:
    """Hold a folder against other processes. A `new` one must not exist yet, or be empty."""

    def check_empty() -> None:
        if new and any(entry.name != _LOCK and entry.suffix != ".partial" for entry in folder.iterdir()):
            raise InvalidInputError(f"{folder} is not empty, and is never overwritten; choose another, or --resume it")

    lock = FileLock(folder / _LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        check_empty()
        lock.acquire(blocking=False)
    except Timeout:
        raise StorageError(f"another process is working in {folder}") from None
    except OSError as error:
        raise StorageError(f"cannot use {folder} as a folder: {error.strerror}") from error
    try:
        check_empty()
        yield
    finally:
        lock.release()
