"""A game's actions, told by its artist and gathered into turns. All of it is public."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from petri.compiled.record import Array
from petri.core.rules import FORFEITED, RUNNING
from petri.drawing.artist import Account, Artist
from petri.drawing.colours import WARNING
from petri.drawing.scene import Shape


@dataclass(frozen=True)
class Deed:
    """One action."""

    seat: int
    account: Account
    ends_turn: bool


@dataclass(frozen=True)
class Turn:
    """The actions from `first` up to `stop`. A game's last turn may be unfinished."""

    seat: int
    first: int
    stop: int
    words: str


def deed_of(artist: Artist, before: Array, action: int, after: Array) -> Deed:
    seat, status = int(before["player"][0]), after["status"][0]
    if status == FORFEITED:
        words = f"Tried an illegal move: {artist.refusal(before, action)}."
        return Deed(seat, Account(words, artist.mark(action, seat, WARNING)), True)
    return Deed(seat, artist.account(before, action, after), bool(status != RUNNING or artist.ends_turn(before, after)))


def turns_of(deeds: Sequence[Deed]) -> list[Turn]:
    turns, first = [], 0
    for stop, deed in enumerate(deeds, 1):
        if deed.ends_turn or stop == len(deeds):
            words = " ".join(filter(None, (each.account.words for each in deeds[first:stop])))
            turns.append(Turn(deed.seat, first, stop, words))
            first = stop
    return turns


def turn_so_far(deeds: Sequence[Deed], step: int) -> Sequence[Deed]:
    """The last of the first `step` actions, and those before it in its turn."""
    first = max(0, step - 1)
    while first and not deeds[first - 1].ends_turn:
        first -= 1
    return deeds[first:step]


def marks(deeds: Iterable[Deed]) -> list[Shape]:
    return [shape for deed in deeds for shape in deed.account.shapes]
