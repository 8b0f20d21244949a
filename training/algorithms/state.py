"""An algorithm's state: gathered from its parts, and turned into the arrays and JSON of a checkpoint."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from petri.compiled.record import Array
from petri.errors import InvalidInputError

from ..checkpoint import load_generator


class Resumable:
    """Gives an algorithm `state_dict` and `load_state_dict` for the attributes that `saved` names.

    Each is a NumPy generator, anything with those two methods (a network, an optimiser, a collector, a buffer), or a
    plain value.
    """

    saved: tuple[str, ...] = ()

    def state_dict(self) -> dict[str, Any]:
        return {name: _state_of(getattr(self, name)) for name in self.saved}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name in self.saved:
            part, saved = getattr(self, name), state[name]
            if isinstance(part, np.random.Generator):
                load_generator(part, saved)
            elif isinstance(part, torch.optim.Optimizer):
                _load_optimiser(part, saved)
            elif hasattr(part, "load_state_dict"):
                part.load_state_dict(saved)
            else:
                setattr(self, name, saved)


def _state_of(part: Any) -> Any:
    if isinstance(part, np.random.Generator):
        return part.bit_generator.state
    return part.state_dict() if hasattr(part, "state_dict") else part


def _load_optimiser(optimiser: torch.optim.Optimizer, saved: Mapping[str, Any]) -> None:
    """Of its settings, only the rates come from the file. A fused step trusts the moments' shapes, so check them."""
    groups = optimiser.state_dict()["param_groups"]
    for group, stored in zip(groups, saved.get("param_groups", groups), strict=True):
        group.update({key: rate for key, rate in stored.items() if isinstance(rate, float) and key != "params"})
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]
    for index, moments in saved["state"].items() if any(group.get("fused") for group in groups) else ():
        for name in set().union(*saved["state"].values()):
            if moments[name].shape != (() if name == "step" else weights[index].shape):
                raise ValueError(f"the optimiser's {name} has the shape {tuple(moments[name].shape)}")
    optimiser.load_state_dict({"state": saved["state"], "param_groups": groups})


def flatten(value: Any, path: str, arrays: dict[str, Array]) -> Any:
    """Put every array of a state into `arrays`, under its path, and return JSON from which `unflatten` rebuilds it."""
    if isinstance(value, torch.Tensor | np.ndarray):
        array = value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else value
        if array.dtype.kind not in "biuf" or path in arrays:
            raise InvalidInputError(f"cannot save {path}: it is not the only array of numbers with that name")
        arrays[path] = array
        return {"tensor" if isinstance(value, torch.Tensor) else "array": path}
    if isinstance(value, Mapping):
        return {"dict": [[flatten(k, path, arrays), flatten(v, f"{path}.{k}", arrays)] for k, v in value.items()]}
    if isinstance(value, list | tuple):
        items = [flatten(item, f"{path}.{index}", arrays) for index, item in enumerate(value)]
        return {"tuple": items} if isinstance(value, tuple) else items
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": repr(value)}
    if not isinstance(value, str | int | float | None):
        raise InvalidInputError(
            f"cannot save {path}: a state holds arrays and plain values, not {type(value).__name__}"
        )
    return value


def unflatten(stored: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(stored, list):
        return [unflatten(item, arrays) for item in stored]
    if not isinstance(stored, dict):
        return stored
    ((kind, content),) = stored.items()
    if kind in ("tensor", "array"):
        return torch.tensor(arrays[content]) if kind == "tensor" else arrays[content].copy()
    return {"dict": dict, "tuple": tuple, "float": float}[kind](unflatten(content, arrays))
