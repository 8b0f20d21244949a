"""What `train`, `sweep` and `tournament` make of a config, `--out` and `--resume`."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from petri.errors import InvalidInputError
from petri.files.storage import unused_folder
from petri.files.yaml import parse_settings


class _Config(Protocol):
    def resolved(self) -> Self: ...


C = TypeVar("C", bound=_Config)

until_the_end = contextlib.ExitStack()
"""It is closed when the running command ends."""


def work_to_do(
    kind: str,
    config: str | None,
    settings: list[str] | None,
    out: Path | None,
    resume: Path | None,
    load: Callable[[str, dict[str, Any]], C],
    read: Callable[[Path], C],
) -> tuple[C | None, Path]:
    """The config to begin with, or None to resume, and the folder. `read` gives the config that a folder holds."""
    if resume is None:
        if config is None:
            raise InvalidInputError(f"give a {kind}'s config, or --resume DIR; `petri list` shows the ready ones")
        return load(config, parse_settings(settings or [])), out or until_the_end.enter_context(unused_folder(config))
    if out is not None and out.resolve() != resume.resolve():
        raise InvalidInputError(f"a resumed {kind} stays in its folder, so --out cannot name another")
    if config is not None and "=" in config and not Path(config).exists():
        raise InvalidInputError(f"a resumed {kind} keeps its config; to change {config}, begin another")
    if config is not None and load(config, parse_settings(settings or [])).resolved() != read(resume).resolved():
        raise InvalidInputError(f"{resume} was begun with another config; leave the config out to go on with its own")
    return None, resume
