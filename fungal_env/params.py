"""Fungal Feud's parameters: a layout of board and cards, from a preset or a YAML file."""

import functools
import json
import numbers
import os
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import BeforeValidator, Field, StringConstraints, field_serializer, field_validator, model_validator

from fungal_env.hexgrid import Hex, half_turn, is_connected
from petri.errors import InvalidInputError, choose, unknown
from petri.files.schema import Count, Model, Natural, Version, Whole, fault, fold_keys, validate
from petri.files.yaml import Source, read_yaml

MAX_CELLS = 128
MAX_KINDS = 64
MAX_NAME = 64
MAX_COPIES = 127
"""Of one kind, and in one hand, so that a count fits an int8."""
MAX_TURNS = 127 * 128 + 127
"""Two int8 digits hold the turn."""

MAX_BOARDS = 2000

BOARD_SETS = ("generated", "generated-test")
PRESETS = ("standard", *BOARD_SETS, "small", "mini", "tiny")
_FOLDER = Path(__file__).parent / "layouts"

Coordinate = Annotated[Whole, Field(ge=-(10**6), le=10**6)]
Cell = tuple[Coordinate, Coordinate]
Cells = Annotated[tuple[Cell, ...], Field(max_length=MAX_CELLS)]
Tiles = Annotated[Count, Field(le=10**6)]
_FIXED = "fixed"
_TURNS = "a half turn of the board must map {0} cells onto {0} cells"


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


class Terrain(Model):
    """What may differ between the boards of one layout."""

    blocked: Cells = ()
    control_areas: tuple[Cells, Cells]
    tiles: Tiles

    @property
    def control(self) -> list[Hex]:
        return [cell for area in self.control_areas for cell in area]

    def key(self) -> Hashable:
        """Equal for two spellings of one board."""
        return frozenset(self.blocked), frozenset(map(frozenset, self.control_areas)), self.tiles


@functools.cache
def board_set(name: str) -> tuple[Terrain, ...]:
    """The file has a line for each board, which `benchmarks/generate_boards.py` wrote."""
    lines = (_FOLDER / f"{name}.jsonl").read_text("utf-8").splitlines()
    return tuple(Terrain.model_validate(json.loads(line)) for line in lines)


@functools.lru_cache(4 * MAX_BOARDS)
def unfairness(frame: tuple[Hex, ...], cores: tuple[Hex, Hex], terrain: Terrain) -> tuple[str, str] | None:
    """The key at fault and the cause, unless this is one connected board that is the same from either chair."""
    cells, control = set(frame), terrain.control
    for key, named in (("cores", cores), ("control_areas", control), ("blocked", terrain.blocked)):
        if cell := next((cell for cell in named if cell not in cells), None):
            return key, f"{key} has {list(cell)}, which is not on the board"
        if cell := _repeated(named):
            return key, f"{key} lists {list(cell)} twice"

    def turned(some: Iterable[Hex]) -> set[Hex]:
        return {half_turn(cell, ends) for cell in some}

    ends, blocked = (min(cells), max(cells)), set(terrain.blocked)
    for key, holds, cause in (
        ("control_areas", all(terrain.control_areas), "a control area is empty"),
        ("control_areas", not set(control) & set(cores), "a control cell cannot be a core"),
        ("blocked", blocked.isdisjoint([*cores, *control]), "a core or a control cell cannot be blocked"),
        ("cells", turned(cells) == cells, "a half turn must map the board onto itself"),
        ("cores", half_turn(cores[0], ends) == cores[1], "a half turn of the board must swap the cores"),
        ("control_areas", turned(control) == set(control), _TURNS.format("control")),
        ("blocked", turned(blocked) == blocked, _TURNS.format("blocked")),
    ):
        if not holds:
            return key, cause
    return None if is_connected(cells - blocked) else ("blocked", "the blocked cells cut the board in two")


class Layout(Model):
    version: Annotated[Version, Field(exclude=True)] = 1
    cells: Cells
    cores: tuple[Cell, Cell]
    control_areas: tuple[Cells, Cells]
    tiles: Tiles
    hand_size: Annotated[Count, Field(le=MAX_COPIES)]
    cards: Annotated[tuple[Card, ...], Field(max_length=MAX_KINDS)]
    max_turns: Annotated[Count, Field(le=MAX_TURNS)]
    boards: Annotated[tuple[Terrain, ...], Field(min_length=1, max_length=MAX_BOARDS)] = _FIXED  # type: ignore[assignment]
    """A list, or else a name: `fixed` or one of `BOARD_SETS`."""
    num_boards: Natural = 0
    """0 is all of them."""

    @field_validator("boards", mode="wrap")
    @classmethod
    def _named_or_listed(cls, given: Any, as_list: Any) -> Any:
        return choose("boards", given, (_FIXED, *BOARD_SETS)) if isinstance(given, str) else as_list(given)

    @field_serializer("boards", mode="wrap")
    def _name_or_list(self, boards: Any, as_list: Any) -> Any:
        return boards if isinstance(boards, str) else as_list(boards)

    @model_validator(mode="after")
    def _is_a_fair_board(self) -> Self:
        if cell := _repeated(self.cells):
            raise fault("cells", f"cells lists {list(cell)} twice")
        if not self.cells or not is_connected(self.cells):
            raise fault("cells", "the board is not connected" if self.cells else "the board has no cells")
        if found := unfairness(self.cells, self.cores, self._own()):
            raise fault(*found)
        if self.num_boards > len(terrains := self.terrains):
            raise fault("num_boards", f"num_boards is {self.num_boards:,}, but there are only {len(terrains):,}")
        for index, terrain in enumerate(terrains):
            if found := unfairness(self.cells, self.cores, terrain):
                raise fault("boards", f"boards[{index}]: {found[1]}")
            if terrain.tiles > self.tiles:
                raise fault(
                    "boards", f"boards[{index}] has {terrain.tiles} tiles; the layout's {self.tiles} is the most"
                )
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

    @property
    def draws_boards(self) -> bool:
        return cast(object, self.boards) != _FIXED

    @property
    def terrains(self) -> tuple[Terrain, ...]:
        """Those that a game may be played on."""
        boards: str | tuple[Terrain, ...] = self.boards
        if isinstance(boards, str):
            boards = board_set(boards) if self.draws_boards else (self._own(),)
        return boards[: self.num_boards or None]

    def terrain(self, position: dict[str, Any]) -> Terrain:
        """The one that a position is on."""
        return Terrain.model_validate(position["board"]) if "board" in position else self._own()

    def _own(self) -> Terrain:
        return Terrain.model_construct(control_areas=self.control_areas, tiles=self.tiles)


@functools.cache
def _preset(name: str) -> tuple[dict[str, Any], Source]:
    if name in BOARD_SETS:
        return read_yaml(_FOLDER / "generated.yaml")[0] | {"boards": name}, Source("fungal")
    return read_yaml(_FOLDER / f"{name}.yaml")[0], Source("fungal")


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
