"""Checkpoints: safetensors files, which hold arrays and JSON and can run no code."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
import torch
from pydantic import Field
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from petri.errors import InvalidInputError, PetriError
from petri.record import Array
from petri.registry import make_game
from petri.schema import Model, Natural, validate
from petri.storage import write_atomically

from .config import Network, Search, Value
from .policy import Policy

VERSION = 1
T = TypeVar("T")


class Card(Model):
    """What a checkpoint says of itself: enough to play with it."""

    version: Literal[1] = 1
    game: str
    setups: Annotated[list[dict[str, Any]], Field(min_length=1)]
    """The game's parameters in each setup that it was trained on."""
    network: Network
    value: Value
    search: Search = Field(default_factory=Search)
    steps: Natural
    training: dict[str, Any] = {}
    """What resuming needs beside arrays. Only a run's last checkpoint has it."""


def section(arrays: Mapping[str, T], name: str) -> dict[str, T]:
    """The entries called `name.…`, without that prefix."""
    return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}


def weights(module: torch.nn.Module, name: str) -> dict[str, Array]:
    return {f"{name}.{key}": value.cpu().numpy() for key, value in module.state_dict().items()}


def load_weights(module: torch.nn.Module, arrays: Mapping[str, Array], name: str) -> None:
    module.load_state_dict({key: torch.as_tensor(array) for key, array in section(arrays, name).items()})


def write(path: Path, card: Card, arrays: Mapping[str, Array]) -> None:
    contiguous = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    write_atomically(path, save(contiguous, {"petri": card.model_dump_json()}))


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame the file for whatever its contents break."""
    try:
        yield
    except PetriError:
        raise
    except (SafetensorError, OSError, ValueError, KeyError, IndexError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InvalidInputError(f"{path} is cut off, damaged or not a Petri checkpoint: {cause}") from error


def read(path: Path) -> tuple[Card, dict[str, Array]]:
    """Read a checkpoint file, or the best checkpoint of a run folder."""
    file = path / "checkpoints" / "best.safetensors" if path.is_dir() else path
    if not file.is_file():
        raise InvalidInputError(f"there is no checkpoint at {file}")
    with reading(file), safe_open(file, "numpy") as opened:
        data = json.loads((opened.metadata() or {})["petri"])
        if data["version"] > VERSION:
            raise InvalidInputError(f"{file} has format version {data['version']}; it needs a newer Petri")
        return validate(Card, data, str(file)), {name: opened.get_tensor(name) for name in opened.offset_keys()}


def read_policy(path: Path, *, trust: bool) -> tuple[Card, Policy]:
    card, arrays = read(path)
    if card.network.is_imported and not trust:
        raise InvalidInputError(
            f"{path} needs the class {card.network.name}, and importing it runs code. "
            "If you trust it, pass --trust (trust=True)"
        )
    if any("variant" in setup for setup in card.setups):
        raise InvalidInputError(f"{path} names a variant where it must spell out the game's parameters")
    game = make_game(card.game, **card.setups[0])
    with reading(path), torch.random.fork_rng([]):
        if not card.network.is_imported:  # The file's size bounds the network, before any of it is allocated.
            with torch.device("meta"):
                needed = sum(weight.numel() for weight in Policy(card.network, game).parameters())
            if needed > sum(array.size for array in arrays.values()):
                raise ValueError("it has too few weights for its network")
        policy = Policy(card.network, game)
        load_weights(policy, arrays, "policy")
        if not all(weight.isfinite().all() for weight in policy.parameters()):
            raise ValueError("some weights are not finite")
    return card, policy.eval().requires_grad_(False)
