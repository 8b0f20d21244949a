"""Fungal Feud's positions: a state as plain data, and back."""

from typing import Annotated, Any, NoReturn

import numpy as np
from pydantic import Field

from fungal_env import engine
from fungal_env.hexgrid import is_connected
from fungal_env.params import MAX_COPIES, MAX_KINDS, CardName, Cells, Layout, Terrain
from fungal_env.state import Bitboard
from petri.compiled.jit import bind, jit
from petri.compiled.record import Array, members, store
from petri.core.boards import board_of
from petri.errors import InvalidInputError, choose
from petri.files.schema import Model, Natural, Version, validate

COLOURS = ("purple", "green")
Cards = Annotated[list[CardName], Field(max_length=MAX_KINDS * MAX_COPIES)]


class Position(Model):
    version: Version = 1
    tiles: tuple[Cells, Cells]
    hands: tuple[Cards, Cards]
    draw_pile: Cards
    discards: Cards
    to_move: Annotated[Natural, Field(le=1)]
    turn: Natural
    board: Terrain | None = None


def describe(layout: Layout, bitboard: Bitboard, states: Array) -> dict[str, Any]:
    state = states[0]

    def names(counts: Array) -> list[str]:
        return [card.name for card, count in zip(layout.cards, counts.tolist(), strict=False) for _ in range(count)]

    networks = [sorted(bitboard.cells[bit] for bit in members(network)) for network in state["network"]]
    drawn = layout.terrains[state["board_index"]] if layout.draws_boards else None
    return {
        "version": 1,
        **({"board": drawn.model_dump(mode="json")} if drawn else {}),
        "tiles": [[list(cell) for cell in network if cell not in layout.cores] for network in networks],
        "hands": [names(hand) for hand in state["hands"]],
        "draw_pile": names(state["pile"]),
        "discards": names(state["discards"]),
        "to_move": int(state["player"]),
        "turn": int(state["turn"]),
    }


def restore(layout: Layout, bitboard: Bitboard, boards: Array, states: Array, data: Any) -> None:
    position = validate(Position, data, "position")
    index = _board_index(layout, position.board)
    _check_tiles(layout, layout.terrains[index], position)
    purple, green, pile, discards = _count_cards(layout, position)
    if position.turn >= layout.max_turns:
        _refuse(f"the game is already over: turn {position.turn} is not below max_turns, {layout.max_turns}")

    state = states[0]
    if layout.draws_boards:
        state["board_index"] = index
    for seat, hand in enumerate((purple, green)):
        store(state["network"][seat], map(bitboard.bit, (layout.cores[seat], *position.tiles[seat])))
        store(state["holds"][seat], np.flatnonzero(hand))
        state["hands"][seat] = hand
    state["pile"], state["pile_size"], state["discards"] = pile, pile.sum(), discards
    state["player"], state["turn"] = position.to_move, position.turn
    # The rules look for a deadlock only at the end of a turn, so a game may begin in one.
    if bind(_begin_turn)(boards, states) and (position.turn > 0 or any(position.tiles)):
        _refuse("the game is already over: neither player could place any card")


def _refuse(cause: str) -> NoReturn:
    raise InvalidInputError(f"impossible position: {cause}")


def _board_index(layout: Layout, board: Terrain | None) -> int:
    if board is None:
        return 0 if len(layout.terrains) == 1 else _refuse("this game has several boards, so it needs the key board")
    key = board.key()
    found = (index for index, terrain in enumerate(layout.terrains) if terrain.key() == key)
    if (index := next(found, None)) is None:
        _refuse("its board is not one of this game's; list it in the parameter boards")
    return index


def _check_tiles(layout: Layout, terrain: Terrain, position: Position) -> None:
    seen = set()
    for colour, core, tiles in zip(COLOURS, layout.cores, position.tiles, strict=True):
        for cell in tiles:
            if cell not in layout.cells or cell in layout.cores:
                _refuse(f"{colour}'s tile {list(cell)} is {'a core' if cell in layout.cores else 'off the board'}")
            if cell in terrain.blocked:
                _refuse(f"{colour}'s tile {list(cell)} is on a blocked cell")
            if cell in seen:
                _refuse(f"the cell {list(cell)} holds two tiles")
            seen.add(cell)
        if not is_connected([core, *tiles]):
            _refuse(f"a tile of {colour} has no chain to its core")
        if all(cell in tiles for cell in terrain.control):
            _refuse(f"the game is already over: {colour} holds both control areas")
    if len(seen) > terrain.tiles:
        _refuse(f"{len(seen)} tiles are on the board, but the game has {terrain.tiles}")


def _count_cards(layout: Layout, position: Position) -> Array:
    """The copies of each kind in purple's hand, green's hand, the draw pile and the discards."""
    kinds = {card.name: kind for kind, card in enumerate(layout.cards)}
    counts = np.zeros((4, MAX_KINDS), np.int64)
    for heap, names in enumerate((*position.hands, position.draw_pile, position.discards)):
        for name in names:
            counts[heap, kinds[name if name in kinds else choose("card", name, kinds)]] += 1
    for colour, hand in zip(COLOURS, position.hands, strict=True):
        if len(hand) != layout.hand_size:
            _refuse(f"{colour}'s hand has {len(hand)} cards, but hand_size is {layout.hand_size}")
    for card, count in zip(layout.cards, counts.sum(axis=0), strict=False):
        if count != card.count:
            _refuse(f"there are {count} cards named {card.name!r}, but the deck has {card.count}")
    return counts


@jit
def _begin_turn(boards: Array, states: Array) -> bool:
    """Whether the game is deadlocked."""
    return not engine.offer_cards(board_of(boards, states[0]), states[0]) and engine.is_deadlocked(
        board_of(boards, states[0]), states[0]
    )
