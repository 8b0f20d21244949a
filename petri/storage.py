"""Write results so that a crash or a second process can spoil nothing."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from petri.errors import InvalidInputError, StorageError

_LOCK = ".lock"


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
