"""Fungal Feud's parameters: a layout of board and cards, from a preset or a YAML file."""

import functools
import numbers
import os
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from fungal_env.hexgrid import half_turn, is_connected
from petri.errors import InvalidInputError, unknown
from petri.files.schema import Count, Model, Version, Whole, fault, fold_keys, validate
from petri.files.yaml import Source, read_yaml

MAX_CELLS = 128
MAX_KINDS = 64
MAX_NAME = 64
MAX_COPIES = 127
"""Of one kind, and in one hand, so that a count fits an int8."""
MAX_TURNS = 127 * 128 + 127
"""Two int8 digits hold the turn."""

PRESETS = ("standard", "small", "tiny")

Coordinate = Annotated[Whole, Field(ge=-(10**6), le=10**6)]
Cell = tuple[Coordinate, Coordinate]
Cells = Annotated[tuple[Cell, ...], Field(max_length=MAX_CELLS)]


def _as_name(name: Any) -> Any:
    """Cards may be numbered. Some systems store an accent apart from its letter."""
    if isinstance(name, numbers.Integral) and not isinstance(name, bool) and abs(int(name)) < 10**MAX_NAME:
        return str(name)
    return unicodedata.normalize("NFC", name) if isinstance(name, str) else name


CardName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME), BeforeValidator(_as_name)
]
_WITHOUT_JOINERS = str.maketrans("", "", "\u200c\u200d")
"""These print nothing themselves, but emoji and Persian need them."""


def _repeated(items: Iterable[Hashable]) -> Any:
    return next((item for item, count in Counter(items).items() if count > 1), None)


class Card(Model):
    name: CardName
    cells: Cells
    count: Annotated[Count, Field(le=MAX_COPIES)]

    @model_validator(mode="after")
    def _is_a_pattern(self) -> Self:
        if not self.name.translate(_WITHOUT_JOINERS).isprintable():
            raise fault("name", f"the name {self.name!r} has a character that cannot be printed")
        if not self.cells:
            raise fault("cells", f"the pattern of {self.name!r} is empty")
        if cell := _repeated(self.cells):
            raise fault("cells", f"the pattern of {self.name!r} lists {list(cell)} twice")
        if not is_connected(self.cells):
            raise fault("cells", f"the pattern of {self.name!r} is not connected")
        return self


class Layout(Model):
    version: Annotated[Version, Field(exclude=True)] = 1
    cells: Cells
    cores: tuple[Cell, Cell]
    control_areas: tuple[Cells, Cells]
    tiles: Annotated[Count, Field(le=10**6)]
    hand_size: Annotated[Count, Field(le=MAX_COPIES)]
    cards: Annotated[tuple[Card, ...], Field(max_length=MAX_KINDS)]
    max_turns: Annotated[Count, Field(le=MAX_TURNS)]

    @model_validator(mode="after")
    def _is_a_fair_board(self) -> Self:
        cells = set(self.cells)
        control = [cell for area in self.control_areas for cell in area]
        if cell := _repeated(self.cells):
            raise fault("cells", f"cells lists {list(cell)} twice")
        if not cells or not is_connected(cells):
            raise fault("cells", "the board is not connected" if cells else "the board has no cells")
        for key, named in (("cores", self.cores), ("control_areas", control)):
            if cell := next((cell for cell in named if cell not in cells), None):
                raise fault(key, f"{key} has {list(cell)}, which is not on the board")
            if cell := _repeated(named):
                raise fault(key, f"{key} lists {list(cell)} twice")
        if not all(self.control_areas):
            raise fault("control_areas", "a control area is empty")
        if set(control) & set(self.cores):
            raise fault("control_areas", "a control cell cannot be a core")
        if {half_turn(cell, cells) for cell in cells} != cells:
            raise fault("cells", "a half turn must map the board onto itself")
        if half_turn(self.cores[0], cells) != self.cores[1]:
            raise fault("cores", "a half turn of the board must swap the cores")
        if {half_turn(cell, cells) for cell in control} != set(control):
            raise fault("control_areas", "a half turn of the board must map control cells onto control cells")
        return self

    @model_validator(mode="after")
    def _is_a_deck(self) -> Self:
        if name := _repeated(card.name.lower() for card in self.cards):
            raise fault("cards", f"two cards are named {name!r}")
        if (total := sum(card.count for card in self.cards)) < 2 * self.hand_size:
            raise fault("cards", f"{total} cards are too few for two hands of {self.hand_size}")
        return self

    @property
    def order(self) -> list[tuple[int, int]]:
        """The cells as purple numbers them."""
        return sorted(self.cells)


@functools.cache
def _preset(name: str) -> tuple[dict[str, Any], Source]:
    return read_yaml(Path(__file__).parent / "layouts" / f"{name}.yaml")[0], Source("fungal")


def load_layout(variant: str | os.PathLike[str] | None, overrides: dict[str, Any]) -> Layout:
    """A preset or a layout file, with some keys replaced."""
    name = "standard" if variant is None else variant
    if isinstance(name, str) and name.strip().lower() in PRESETS:
        data, source = _preset(name.strip().lower())
    elif isinstance(name, os.PathLike) or (isinstance(name, str) and (os.path.exists(name) or "." in name)):
        data, source = read_yaml(Path(name))
    else:
        raise InvalidInputError(f"{unknown('variant', name, PRESETS)}, or the path of a layout file")
    for key in overrides:
        source = source.without((key,))
    return validate(Layout, fold_keys(data) | overrides, source)
