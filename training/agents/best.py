"""The agents `best-vN`: for each game and variant, the strongest trained agent of a release."""

from collections.abc import Callable
from pathlib import Path

from petri.agents.base import Agent
from petri.agents.names import FIRST_BEST, pinned
from petri.compiled.record import Array
from petri.core.game import Game
from petri.errors import InvalidInputError

from ..checkpoint import read

FOLDER = Path(__file__).parent.parent / "best"
"""Holds `vN/GAME-VARIANT.safetensors` for `best-vN`, each beside the config that made it."""


class Best(Agent):
    """Loads the checkpoint for a game when it first meets that game."""

    def __init__(self, name: str, load: Callable[[Path], Agent], seed: int | None) -> None:
        super().__init__(name, seed)
        self._load = load
        self._loaded: dict[Path, Agent] = {}
        self._last: tuple[Game, Agent] | None = None

    def _agent(self, game: Game) -> Agent:
        if self._last is None or self._last[0] is not game:
            version = pinned(self.name, FIRST_BEST).partition("+")[0].strip().lower().removeprefix("best-")
            shipped = {path: read(path)[0] for path in sorted((FOLDER / version).glob("*.safetensors"))}
            fitting = [path for path, metadata in shipped.items() if metadata.knows(game)]
            if not fitting:
                known = ", ".join(path.stem for path in shipped)
                raise InvalidInputError(
                    f"no best agent ships for this variant of {game.name}; there are {known}. `petri train` makes one"
                )
            if fitting[0] not in self._loaded:
                self._loaded[fitting[0]] = self._load(fitting[0])
            self._last = game, self._loaded[fitting[0]]
        return self._last[1]

    def check(self, game: Game) -> None:
        self._agent(game)

    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        return self._agent(game).choose(game, states, which, rngs)

    def probabilities(self, game: Game, states: Array, which: Array) -> Array | None:
        return self._agent(game).probabilities(game, states, which)

    def values(self, game: Game, states: Array, which: Array, rngs: Array) -> Array | None:
        return self._agent(game).values(game, states, which, rngs)
