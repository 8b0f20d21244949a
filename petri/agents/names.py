"""The names of Petri's own agents, and of the file that a run folder plays. `spec.py` parses a whole name."""

import os
import re
import warnings
from pathlib import Path

SHIPPED = ("best-v1", "best-v2", "best-v3")
"""The trained agents that ship, oldest first. What each name plays never changes."""
BEST = SHIPPED[-1]
"""What `best` means today."""
FIRST_BEST = SHIPPED[0]
"""What `best` means in a stored folder. Only release 0.1 stored that name, and later ones store the pinned one."""
BUILT_IN = ("random", "careful", "heuristic", "mcts:N", "planner:N", "best", *SHIPPED)
LLM = "llm:MODEL"
BEST_CHECKPOINT = "checkpoints/best.safetensors"
"""What a run folder plays."""
IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def warn_if_shadowed(name: str) -> None:
    """Say so if a built-in name, which always wins, is also that of a file or a folder."""
    if os.path.exists(name):
        kind = "folder" if os.path.isdir(name) else "file"
        warnings.warn(
            f"{name!r} means Petri's own agent, not the {kind} of that name here. For the {kind}, write ./{name}",
            stacklevel=1,  # Python then shows it once for each name, whoever asks.
        )


def checkpoint_file(path: str | Path) -> Path:
    """The one file that a run folder or a checkpoint needs in order to play."""
    return Path(path, BEST_CHECKPOINT) if os.path.isdir(path) else Path(path)
