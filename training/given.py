"""Names for the classes and objects that a program passes where a config holds a name.

What has no import path of its own is kept in this module, and so gets one for as long as the process lives.
"""

import os
import pickle
import re
import sys
from collections.abc import Iterable
from typing import Any

from petri.agents.builtin import CompiledAgent
from petri.agents.mcts import Mcts
from petri.agents.names import IMPORT_PATH, is_built_in

_LOCAL = re.compile(rf"(__main__|{re.escape(__name__)}):(\w+)")
_kept: dict[str, Any] = {}


def __getattr__(name: str) -> Any:
    if name not in _kept:
        raise AttributeError(f"{name} was passed as an object, and exists only in the process that passed it")
    return _kept[name]


def name_of(thing: Any) -> Any:
    """The import path of a class. Anything else is left to the config's checks."""
    if not isinstance(thing, type):
        return thing
    path = f"{thing.__module__}:{thing.__qualname__}"
    if IMPORT_PATH.fullmatch(path) and getattr(sys.modules.get(thing.__module__), thing.__qualname__, None) is thing:
        return path
    return _keep(thing.__name__, thing)


def path_as_text(path: Any) -> Any:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


def agent_names(agents: Any) -> Any:
    """A list of names, from one agent or several."""
    if not isinstance(agents, list | tuple):
        return agent_names([agents]) if isinstance(agents, str | os.PathLike) or _plays(agents) else agents
    names: list[Any] = []
    for agent in agents:
        if isinstance(agent, type) or not _plays(agent):
            names.append(name_of(path_as_text(agent)))
            continue
        if isinstance(agent, CompiledAgent | Mcts) and is_built_in(agent.name):
            names.append(agent.name)
            continue
        label = "_".join(re.findall("[A-Za-z0-9]+", str(getattr(agent, "name", type(agent).__name__)))) or "agent"
        label += f"_{len(names) + 1}" * (is_built_in(label) or any(str(name).startswith(f"{label}=") for name in names))
        names.append(f"{label}={_keep(f'agent_{label}', _Constant(agent))}")
    return names


def _plays(thing: Any) -> bool:
    return any(hasattr(thing, method) for method in ("act", "act_batch", "probabilities"))


class _Constant:
    """An import path names something to call."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __call__(self) -> Any:
        return self._value


def _keep(name: str, thing: Any) -> str:
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    _kept[name] = thing
    return f"{__name__}:{name}"


def pack(names: Iterable[str]) -> bytes:
    """Those of the things that these names import which another process could not, such as a notebook's classes."""
    import cloudpickle

    found = {path for name in names for path in _LOCAL.findall(name)}
    packed: bytes = cloudpickle.dumps({path: getattr(sys.modules[path[0]], path[1], None) for path in found})
    return packed


def unpack(packed: bytes) -> None:
    """In a worker. A script's own classes are there already, since the worker has imported the script."""
    for (module, name), thing in pickle.loads(packed).items():
        if module == __name__:
            _kept[name] = thing
        elif thing is not None:
            vars(sys.modules[module]).setdefault(name, thing)
