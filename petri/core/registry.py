"""Find games by name. A package adds one with an entry point in the group `petri.games`, or by `register`."""

import functools
from importlib.metadata import entry_points
from typing import Any

from petri.core.game import Game
from petri.errors import choose
from petri.files.schema import fold_keys

_registered: dict[str, type[Game]] = {}


@functools.cache
def plugins(group: str) -> dict[str, Any]:
    """The installed entry points of a group, by name, not yet loaded."""
    return {point.name: point for point in entry_points(group=group)}


def register(game: type[Game]) -> None:
    """Make a game known by its name, in this process."""
    _registered[game.name] = game


def game_names() -> list[str]:
    return sorted({*plugins("petri.games"), *_registered})


def game_class(name: str) -> type[Game]:
    known = choose("game", name, game_names())
    found: type[Game] = _registered.get(known) or plugins("petri.games")[known].load()
    return found


def make_game(game: str | Game, /, **parameters: Any) -> Game:
    """Build a game from its name, `variant` and parameters. A Game passes through."""
    parameters = fold_keys(parameters)
    if not isinstance(game, Game):
        return game_class(game)(**parameters)
    return type(game)(**game.parameters() | parameters) if parameters else game
