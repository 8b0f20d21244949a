"""What an agent's name says, without loading it."""

import os
import re
from pathlib import Path

SHIPPED = ("best-v1",)
"""The trained agents that ship, oldest first. What each name plays never changes."""
BEST = SHIPPED[-1]
"""What `best` means today."""
FIRST_BEST = SHIPPED[0]
"""What `best` means in a stored folder. Only release 0.1 stored that name, and later ones store the pinned one."""
BUILT_IN = ("random", "careful", "heuristic", "mcts:N", "best", *SHIPPED)
BEST_CHECKPOINT = "checkpoints/best.safetensors"
"""What a run folder plays."""
IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def pinned(name: str, best: str | None = None) -> str:
    """A name that will always mean the agent that this one means now: `best+greedy` becomes `best-v1+greedy`."""
    base, plus, options = name.partition("+")
    return f"{best or BEST}{plus}{options}" if base.strip().lower() == "best" else name


def runs_code(name: str) -> bool:
    """Whether a name is an import path."""
    return bool(IMPORT_PATH.fullmatch(name))


def split_options(name: str) -> tuple[str, list[str]]:
    """`runs/a+search:32` is `runs/a` with one option. A path may hold a plus sign of its own."""
    options: list[str] = []
    while "+" in name and not os.path.exists(name):
        name, _, option = name.rpartition("+")
        options.insert(0, option.lower())
    return name, options


def agent_path(name: str) -> str | None:
    """The run folder or checkpoint that an agent's name begins with, if it is not built in or a class."""
    path = split_options(name)[0]
    return path if os.path.exists(path) and path.strip().lower() not in BUILT_IN else None


def checkpoint_file(path: str | Path) -> Path:
    """The one file that a run folder or a checkpoint needs in order to play."""
    return Path(path, BEST_CHECKPOINT) if os.path.isdir(path) else Path(path)
