"""Write results so that a crash or a second process can spoil nothing."""

import contextlib
import errno
import fnmatch
import io
import itertools
import json
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from petri.errors import InvalidInputError, StorageError
from petri.files.yaml import read_text

_LOCK = ".lock"
_LONGEST_STEM = 50
"""Of a file's name in that of its partial file or its lock, which must still fit 255 bytes."""
T = TypeVar("T")


def write_atomically(path: Path, content: bytes) -> None:
    """After any crash, the file is whole: as it was or as it should be. Of two writers at once, the later wins."""
    partial = path.parent / f".{path.name[:_LONGEST_STEM]}.{secrets.token_hex(8)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        if not isinstance(error, OSError):
            raise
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


@contextlib.contextmanager
def unused_folder(config: str) -> Iterator[Path]:
    """Where a command writes without `--out`: under `runs/`, named after its config and numbered if need be.

    It is made at once, so that no other command picks it too, and removed at the end if it is still empty.
    """
    with _parents_made(Path("runs")):
        for number in itertools.count(1):
            folder = Path("runs", Path(config).stem + (f"-{number}" if number > 1 else ""))
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                break
        try:
            yield folder
        finally:
            with contextlib.suppress(OSError):
                folder.rmdir()


@contextlib.contextmanager
def _parents_made(folder: Path) -> Iterator[None]:
    """Make a folder, and at the end remove all of it that was new and is still empty."""
    new = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError) as error:
            raise StorageError(f"cannot write in {folder}: it, or a path above it, is not a folder") from error
        except OSError as error:
            raise StorageError(f"cannot use {folder} as a folder: {error.strerror}") from error
        yield
    finally:
        for path in new:
            with contextlib.suppress(OSError):
                path.rmdir()


@contextlib.contextmanager
def claim_output(path: Path) -> Iterator[None]:
    """Hold a file's name against other processes during the work that ends in writing it.

    Raises StorageError at once if it could not be written, or another process holds it.
    """
    from filelock import FileLock, Timeout  # It brings in asyncio, which a program that only plays does not need.

    lock = FileLock(path.parent / f".{path.name[:_LONGEST_STEM]}{_LOCK}")
    with _parents_made(path.parent):
        try:
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, "it is a folder")
            lock.acquire(blocking=False)
        except Timeout:
            raise StorageError(f"another process is about to write {path}; choose another place") from None
        except OSError as error:
            raise StorageError(f"cannot write {path}: {error.strerror}") from error
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                os.unlink(lock.lock_file)
            lock.release()


def as_cell(text: str) -> str:
    """Keep a spreadsheet from reading a name as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


@contextlib.contextmanager
def claim_folder(folder: Path, *, new: bool) -> Iterator[None]:
    """Hold a folder against other processes. A `new` one must not exist yet, or be empty."""

    from filelock import FileLock, Timeout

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
        _remove_partial_files(folder)
        yield
    finally:
        lock.release()


def _remove_partial_files(folder: Path) -> None:
    """Those that a killed process left. A folder within that has a lock of its own may be in use."""
    for place, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not Path(place, name, _LOCK).exists()]
        for name in fnmatch.filter(files, ".*.partial"):
            Path(place, name).unlink(missing_ok=True)
