"""Played games as arrays, for imitation and offline learning."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from petri.compiled.record import Array
from petri.core.game import MAX_BATCH_BYTES, Game
from petri.core.rules import TRUNCATED
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError
from petri.evaluation.match import Match
from petri.evaluation.played import PlayedGames

VERSION = 1


def to_arrays(game: Game, match: Match, observation: str | None = None) -> dict[str, Any]:
    """A row for each move, game after game. `docs/libraries.md` describes the arrays."""
    view, played = game.view(observation), PlayedGames.of(match.games)
    lengths, actions = played.rows["length"].astype(np.int64), played.actions.astype(np.int64)
    total = len(actions)
    _check_size(game, observation, total, len(played))
    views, masks = np.empty((total, *view.shape), view.dtype), np.empty((total, game.num_actions), np.int8)
    seats, states = np.empty(total, np.int64), game.start(played.rows["seed"])
    for which, rows in game.replaying(states, actions, lengths):
        views[rows], masks[rows] = game.observe(view, states, which)
        seats[rows] = states["player"][which]

    games = np.repeat(np.arange(len(lengths)), lengths)
    following = _next_rows(games * game.players + seats)
    results = game.results(states)[0][games, seats].astype(np.float32)
    about = {"version": VERSION, **GameSpec.of(game).stored(), "agents": match.names}
    return {
        "about": np.array(json.dumps(about | {"channels": [channel.name for channel in view.channels]})),
        "observation": views,
        "action_mask": masks,
        "action": actions,
        "game": games,
        "seat": seats,
        "agent": np.argsort(played.rows["seats"])[games, seats % len(match.names)],
        "next_row": following,
        "reward": np.where(following < 0, results, np.float32(0)),
        "result": results,
        "truncated": (following < 0) & (states["status"][games] == TRUNCATED),
    }


def while_they_fit(game: Game, parts: Iterable[PlayedGames], observation: str | None) -> Iterator[PlayedGames]:
    """Pass on a match's games, and refuse as soon as those so far are too many to export."""
    moves = games = 0
    for part in parts:
        moves, games = moves + len(part.actions), games + len(part)
        _check_size(game, observation, moves, games)
        yield part


def _check_size(game: Game, observation: str | None, moves: int, games: int) -> None:
    game.check_memory(games)
    if (needed := moves * (game.view(observation).nbytes + game.num_actions)) > MAX_BATCH_BYTES:
        raise InvalidInputError(
            f"the {moves:,} moves of {games:,} games need {needed / 2**30:.1f} GB, past the limit of "
            f"{MAX_BATCH_BYTES // 2**30}; export fewer games at a time, with different seeds"
        )


def _next_rows(owners: Array) -> Array:
    """For each row, the next one with the same owner, or -1."""
    order, following = np.argsort(owners, kind="stable"), np.full(len(owners), -1)
    goes_on = owners[order[:-1]] == owners[order[1:]]
    following[order[:-1][goes_on]] = order[1:][goes_on]
    return following
