"""A tournament's config: what the YAML may say, and the pairings that follow from it."""

import itertools
import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from petri.agents.names import FIRST_BEST, pinned
from petri.core.spec import GameSpec
from petri.errors import unknown
from petri.files.configs import read_config
from petri.files.schema import Count, Seed, Versioned, fault, fold_keys, validate

MAX_AGENTS = 64
MAX_PAIRINGS = 5_000
CONFIG, PAIRINGS = "tournament.yaml", "pairings"
"""In a tournament's folder."""

Pairing = tuple[int, ...]
"""One agent for each seat, by their places in the config, ascending."""
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Games = Annotated[Count, Field(le=100_000)]


class Tournament(GameSpec, Versioned):
    """`docs/ratings.md` says what each key means."""

    agents: Annotated[list[Name], Field(max_length=MAX_AGENTS)]
    games: Games = 200
    fewer_games: dict[Name, Games] = {}
    seed: Seed = 0

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        seats = self.checked_game().players
        folded = [pinned(name).lower() for name in self.agents]
        if twice := next((name for name in self.agents if folded.count(pinned(name).lower()) > 1), None):
            raise fault("agents", f"agents lists {twice!r} twice")
        if len(self.agents) < seats:
            raise fault("agents", f"this game has {seats} seats, so it needs at least {seats} agents")
        if (pairings := math.comb(len(self.agents), seats)) > MAX_PAIRINGS:
            raise fault("agents", f"these agents make {pairings:,} pairings; the limit is {MAX_PAIRINGS:,}")
        for name in self.fewer_games:
            if pinned(name).lower() not in folded:
                raise fault("fewer_games", f"fewer_games has the {unknown('agent', name, self.agents)}")
        return self

    def resolved(self) -> Self:
        """With the game's parameters spelt out and `best` pinned, so that it means the same for ever."""
        return super().resolved().with_best(None)

    def with_best(self, best: str | None) -> Self:
        """With `best` pinned to this name or, for None, to the newest."""
        fewer_games = {pinned(name, best): games for name, games in self.fewer_games.items()}
        return self.model_copy(
            update={"agents": [pinned(name, best) for name in self.agents], "fewer_games": fewer_games}
        )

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
    loaded = validate(Tournament, *read_config(config, overrides or {}, "tournament"))
    in_a_folder = Path(config).name == CONFIG and (Path(config).parent / PAIRINGS).is_dir()
    return loaded.with_best(FIRST_BEST) if in_a_folder and "agents" not in (overrides or {}) else loaded
