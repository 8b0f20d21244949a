"""A tournament's config: what the YAML may say, and the pairings that follow from it."""

import itertools
import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from petri.core.game import Game
from petri.core.registry import game_names, make_game
from petri.errors import InvalidInputError, choose, unknown
from petri.files.configs import read_config
from petri.files.schema import Count, Model, Seed, fault, fold_keys, validate

MAX_AGENTS = 64
MAX_PAIRINGS = 5_000

Pairing = tuple[int, ...]
"""One agent for each seat, by their places in the config, ascending."""
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Games = Annotated[Count, Field(le=100_000)]


class Tournament(Model):
    """`docs/ratings.md` says what each key means."""

    version: Annotated[Count, Field(le=1)] = 1
    game: Annotated[str, AfterValidator(lambda name: choose("game", name, game_names()))]
    variant: str | None = None
    parameters: dict[str, Any] = {}
    agents: Annotated[list[Name], Field(max_length=MAX_AGENTS)]
    games: Games = 200
    fewer_games: dict[Name, Games] = {}
    seed: Seed = 0

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        try:
            seats = self.make_game().players
        except InvalidInputError as error:
            raise fault("parameters" if self.parameters else "variant", str(error)) from None
        folded = [name.lower() for name in self.agents]
        if twice := next((name for name in self.agents if folded.count(name.lower()) > 1), None):
            raise fault("agents", f"agents lists {twice!r} twice")
        if len(self.agents) < seats:
            raise fault("agents", f"this game has {seats} seats, so it needs at least {seats} agents")
        if (pairings := math.comb(len(self.agents), seats)) > MAX_PAIRINGS:
            raise fault("agents", f"these agents make {pairings:,} pairings; the limit is {MAX_PAIRINGS:,}")
        for name in self.fewer_games:
            if name.lower() not in folded:
                raise fault("fewer_games", f"fewer_games has the {unknown('agent', name, self.agents)}")
        return self

    def make_game(self) -> Game:
        return make_game(self.game, **{"variant": self.variant} | fold_keys(self.parameters))

    def resolved(self) -> "Tournament":
        """With every parameter of the game spelt out, so that it no longer depends on a preset or a layout file."""
        game = self.make_game()
        preset = next((name for name in game.variants if name == (self.variant or "").strip().lower()), None)
        return self.model_copy(update={"variant": preset, "parameters": game.parameters()})

    def pairings(self) -> list[Pairing]:
        return list(itertools.combinations(range(len(self.agents)), self.make_game().players))

    def names(self, pairing: Pairing) -> list[str]:
        return [self.agents[agent] for agent in pairing]

    def seeds(self, pairing: Pairing) -> int:
        """How many seeds a pairing plays. Its games are rounded up, so that each seed gets every seating."""
        limits = fold_keys(self.fewer_games)
        games = min(self.games, *(limits.get(name.lower(), self.games) for name in self.names(pairing)))
        return math.ceil(games / seatings(len(pairing)))


def seatings(seats: int) -> int:
    """The games of one seed: every rotation of the seats and, with three or more, in both directions."""
    return seats if seats == 2 else 2 * seats


def load_tournament(config: str | Path, overrides: dict[str, Any] | None = None) -> Tournament:
    """Read a YAML file or a ready config. An override's key may be dotted: `parameters.players`."""
    return validate(Tournament, *read_config(config, overrides or {}, "tournament"))
