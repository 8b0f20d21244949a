"""What an agent's name says, without loading it.

A name is `[label=]agent`. The agent is a built-in name or a path, either with any `+option`s, or else
`module:Class` with any `(key=value, ...)`. A path that exists is taken whole, whatever signs it holds.
"""

import os
import re
import warnings
from pathlib import Path

SHIPPED = ("best-v1", "best-v2")
"""The trained agents that ship, oldest first. What each name plays never changes."""
BEST = SHIPPED[-1]
"""What `best` means today."""
FIRST_BEST = SHIPPED[0]
"""What `best` means in a stored folder. Only release 0.1 stored that name, and later ones store the pinned one."""
BUILT_IN = ("random", "careful", "heuristic", "mcts:N", "planner:N", "best", *SHIPPED)
SEARCHERS = ("mcts:", "planner:")
"""A number follows each."""
BEST_CHECKPOINT = "checkpoints/best.safetensors"
"""What a run folder plays."""
IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")
CALL = re.compile(rf"(?P<path>{IMPORT_PATH.pattern})\s*(?P<arguments>\(.*)?", re.DOTALL)
"""An import path, with all from the opening bracket of its arguments."""
_LABELLED = re.compile(r"(?P<label>[^=/\\(]+)=(?P<agent>.+)", re.DOTALL)


def split_label(name: str) -> tuple[str | None, str]:
    """`mine=runs/a+greedy` is the label `mine` and the agent `runs/a+greedy`. Without a label, None and the name."""
    labelled = _LABELLED.fullmatch(name)
    if labelled is None or not labelled["label"].strip():
        return None, name
    path = split_path(name)[0]
    if "=" in path and os.path.exists(path):
        return None, name
    return labelled["label"].strip(), labelled["agent"].strip()


def display_name(name: str) -> str:
    """What results call an agent: its label, or else its whole name."""
    return split_label(name)[0] or name


def is_built_in(name: str) -> bool:
    """Whether a name with no label and no options is one of Petri's own."""
    folded = name.strip().lower()
    if folded.startswith("planner:"):  # A user's module may have this name too.
        return not CALL.fullmatch(folded)
    return folded in BUILT_IN or folded.startswith(SEARCHERS)


def pinned(name: str, best: str | None = None) -> str:
    """A name that will always mean the agent that this one means now: `best+greedy` becomes `best-v2+greedy`."""
    label, agent = split_label(name)
    base, plus, options = agent.partition("+")
    if base.strip().lower() != "best":
        return name
    if best is None:  # This is the last that is seen of the word that the user wrote.
        warn_if_shadowed(split_path(agent)[0])
    return _labelled(label, f"{best or BEST}{plus}{options}")


def warn_if_shadowed(name: str) -> None:
    """Say so if a built-in name, which always wins, is also that of a file or a folder."""
    if os.path.exists(name):
        kind = "folder" if os.path.isdir(name) else "file"
        warnings.warn(
            f"{name!r} means Petri's own agent, not the {kind} of that name here. For the {kind}, write ./{name}",
            stacklevel=1,  # Python then shows it once for each name, whoever asks.
        )


def runs_code(name: str) -> bool:
    """Whether loading a name may import a module. The answer is the same wherever it is asked, whatever files exist."""
    labelled = _LABELLED.fullmatch(name)
    return bool(CALL.fullmatch(labelled["agent"].strip() if labelled else name))


def split_options(name: str) -> tuple[str, list[str]]:
    """`mine=runs/a+search:32` is `runs/a` with one option. A path or an argument may hold a plus sign of its own."""
    agent = split_label(name)[1]
    base, options = split_path(agent)
    return (agent, []) if CALL.fullmatch(agent) and not os.path.exists(base) else (base, options)


def split_path(name: str) -> tuple[str, list[str]]:
    """`split_options` for what is known to be a path or a built-in name."""
    options: list[str] = []
    while "+" in name and not os.path.exists(name):
        name, _, option = name.rpartition("+")
        options.insert(0, option.lower())
    return name, options


def agent_path(name: str) -> str | None:
    """The run folder or checkpoint that an agent's name holds, if it is not built in or a class."""
    path = split_options(name)[0]
    return path if os.path.exists(path) and not is_built_in(path) else None


def with_path(name: str, path: str) -> str:
    """The same label and options, for a run folder or a checkpoint that lies elsewhere."""
    return _labelled(split_label(name)[0], "+".join([path, *split_options(name)[1]]))


def _labelled(label: str | None, agent: str) -> str:
    return agent if label is None else f"{label}={agent}"


def checkpoint_file(path: str | Path) -> Path:
    """The one file that a run folder or a checkpoint needs in order to play."""
    return Path(path, BEST_CHECKPOINT) if os.path.isdir(path) else Path(path)
