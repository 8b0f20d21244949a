"""Fungal Feud by the letter of its rules: slow, and sharing no logic with the engine, which it is there to check."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from petri.testing.soak import DifferenceError, agree

Cell = tuple[int, int]
DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1))


def _cells(pairs: Iterable[list[int]]) -> list[Cell]:
    return [(q, r) for q, r in pairs]


def _neighbours(cells: Iterable[Cell]) -> set[Cell]:
    return {(q + dq, r + dr) for q, r in cells for dq, dr in DIRECTIONS}


class Reference:
    """A `petri.testing.soak.Reference`. Cards are known by their names."""

    def __init__(self, parameters: dict[str, Any], start: dict[str, Any]) -> None:
        self.cells = sorted(_cells(parameters["cells"]))
        self.cores = _cells(parameters["cores"])
        board = start.get("board", parameters)
        self.board, self.blocked = start.get("board"), set(_cells(board.get("blocked", [])))
        self.control = {cell for area in board["control_areas"] for cell in _cells(area)}
        self.patterns: dict[str, list[Cell]] = {card["name"]: _cells(card["cells"]) for card in parameters["cards"]}
        self.supply: int = board["tiles"]
        self.hand_size: int = parameters["hand_size"]
        self.max_turns: int = parameters["max_turns"]
        self.colours = [{core} for core in self.cores]
        self.pile: list[str] = [card["name"] for card in parameters["cards"] for _ in range(card["count"])]
        self.discards: list[str] = []
        self.hands: list[list[str]] = [[], []]
        self.mover = self.turn = 0
        self.winner: int | None = None
        self.terminated = self.truncated = False
        self.events: Counter[str] = Counter()
        self.covered = functools.cache(self._covered)  # It depends only on the layout.
        for player in (0, 1):
            self.draw(player, self.hand_size, start)

    # What a player can do

    def _covered(self, player: int, name: str, number: int) -> set[Cell]:
        """The cells under a card whose anchor is on the cell that this player numbers so."""
        q, r = self.cells[number] if player == 0 else self.cells[-1 - number]
        anchor_q, anchor_r = min(self.patterns[name])
        sign = 1 if player == 0 else -1
        return {(q + sign * (dq - anchor_q), r + sign * (dr - anchor_r)) for dq, dr in self.patterns[name]}

    def placements(self, player: int, name: str) -> Iterator[int]:
        allowed = set(self.cells) - self.colours[player] - set(self.cores) - self.blocked
        beside = _neighbours(self.colours[player])
        for number in range(len(self.cells)):
            cells = self.covered(player, name, number)
            if cells <= allowed and cells & beside and len(cells - self.colours[1 - player]) <= self.supply:
                yield number

    def legal_actions(self) -> set[int]:
        if self.terminated or self.truncated:
            return set()
        plays = {
            kind * len(self.cells) + number
            for kind, name in enumerate(self.patterns)
            if name in self.hands[self.mover]
            for number in self.placements(self.mover, name)
        }
        return plays | {len(self.patterns) * len(self.cells)}

    # What happens

    def step(self, action: int, outcome: dict[str, Any]) -> None:
        kind, number = divmod(action, len(self.cells))
        hand = self.hands[self.mover]
        if kind == len(self.patterns):
            self.events["redraw"] += 1
            spent = list(hand)
        else:
            spent = [list(self.patterns)[kind]]
            self.lay(self.covered(self.mover, spent[0], number))
        for name in spent:
            hand.remove(name)
            self.discards.append(name)
        self.draw(self.mover, len(spent), outcome)
        self.end_turn()

    def lay(self, cells: set[Cell]) -> None:
        own, other = self.colours[self.mover], self.colours[1 - self.mover]
        self.supply -= len(cells - other)
        self.events["flip"] += bool(cells & other)
        own |= cells
        other -= cells
        chained = {self.cores[1 - self.mover]}
        while reached := (_neighbours(chained) & other) - chained:
            chained |= reached
        cut_off = other - chained
        other -= cut_off
        self.supply += len(cut_off)
        self.events["cut"] += bool(cut_off)
        self.events["empty supply"] += self.supply == 0

    def draw(self, player: int, count: int, outcome: dict[str, Any]) -> None:
        """Draw the cards that the engine drew, provided that they were there to be drawn."""
        drawn = Counter(outcome["hands"][player]) - Counter(self.hands[player])
        for _ in range(count):
            if not self.pile:
                self.events["reshuffle"] += 1
                self.pile, self.discards = self.discards, []
            name = next((name for name in drawn.elements() if name in self.pile), None)
            if name is None:
                raise DifferenceError(f"the engine drew {sorted(drawn.elements())}, but the pile holds {self.pile}")
            drawn[name] -= 1
            self.pile.remove(name)
            self.hands[player].append(name)

    def end_turn(self) -> None:
        self.turn += 1
        if self.control <= self.colours[self.mover]:
            self.events["win"] += 1
            self.terminated, self.winner = True, self.mover
        elif not any(True for player in (0, 1) for name in self.patterns for _ in self.placements(player, name)):
            self.events["deadlock"] += 1
            self.terminated = True
        elif self.turn == self.max_turns:
            self.events["truncation"] += 1
            self.truncated = True
        self.mover = 1 - self.mover

    # The result

    def scores(self) -> list[int]:
        return [len(self.control & colour) for colour in self.colours]

    def rewards(self) -> list[float]:
        return [0.0 if self.winner is None else 1.0 if player == self.winner else -1.0 for player in (0, 1)]

    def check(self, position: dict[str, Any]) -> None:
        for player, core in enumerate(self.cores):
            agree(f"tiles[{player}]", sorted(_cells(position["tiles"][player])), sorted(self.colours[player] - {core}))
            agree(f"hands[{player}]", sorted(position["hands"][player]), sorted(self.hands[player]))
        agree("draw_pile", sorted(position["draw_pile"]), sorted(self.pile))
        agree("discards", sorted(position["discards"]), sorted(self.discards))
        agree("board", position.get("board"), self.board)
        agree("turn", position["turn"], self.turn)
