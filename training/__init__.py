"""Trainers and trained agents. This folder installs as `petri_training`, and imports itself relatively."""

import importlib
from typing import TYPE_CHECKING, Any

from petri._released import moved_from

if TYPE_CHECKING:
    from .config import load_config
    from .run.loop import resume, train
    from .sweep.config import load_sweep
    from .sweep.run import resume_sweep, run_sweep

__all__ = ["load_config", "load_sweep", "resume", "resume_sweep", "run_sweep", "train"]
_HOMES = {
    ".config": ("load_config",),
    ".run.loop": ("resume", "train"),
    ".sweep.config": ("load_sweep",),
    ".sweep.run": ("resume_sweep", "run_sweep"),
}


def __getattr__(name: str) -> Any:
    """Every `petri` command imports this package, so it imports torch only for a name that needs it."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(home, __name__), name)
    return moved_from(__name__)(name)
