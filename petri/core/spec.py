"""The one description of a game that configs, checkpoints, replays, exports and tasks store."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from petri.core.game import Game
from petri.core.registry import game_class, make_game, split_name
from petri.errors import InvalidInputError, choose
from petri.files.schema import Model, Natural, fault, fold_keys


class GameSpec(Model):
    """A game by its name and version, with a preset and the parameters that override it.

    A stored spec lacks any parameter that was added later. So never compare the fields of two specs: make both games,
    which fills in today's defaults, and ask `same_game`.
    """

    game: Annotated[str, Field(max_length=200)]
    game_version: Natural = 0
    variant: str | None = None
    parameters: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _in_its_own_spelling(cls, data: Any) -> Any:
        """`game: Penicillin_v1` is `game: penicillin` with `game_version: 1`."""
        if not isinstance(data, Mapping) or not isinstance(name := fold_keys(data).get("game"), str):
            return data
        try:
            kind = game_class(name)
        except InvalidInputError as error:
            raise fault("game", f"game: {error}") from None
        data = {"game_version": kind.version} | fold_keys(data) | {"game": kind.name}
        if split_name(name)[1] is not None and str(data["game_version"]) != str(kind.version):
            raise fault("game_version", f"game is {name}, but game_version is {data['game_version']}")
        return data

    @staticmethod
    def of(game: Game) -> "GameSpec":
        """With every parameter spelt out."""
        return GameSpec.model_construct(game=game.name, game_version=game.version, parameters=game.parameters())

    @property
    def rules(self) -> str:
        """The name with the version, as in `penicillin_v0`."""
        return f"{self.game}_v{self.game_version}"

    def make_game(self, **overrides: Any) -> Game:
        return make_game(self.rules, **{"variant": self.variant} | fold_keys(self.parameters) | fold_keys(overrides))

    def make_stored_game(self) -> Game:
        """For a spec from a file that anybody may have written. Its variant can only be a preset, never a path."""
        kind, parameters = game_class(self.rules), fold_keys(self.parameters)
        variant = parameters.pop("variant", self.variant)
        known = kind(None if variant is None else choose("variant", variant, kind.variants)).parameters()
        return kind(**known | {choose("parameter", key, known): value for key, value in parameters.items()})

    def checked_game(self, **overrides: Any) -> Game:
        """For a config's validator, so that a fault gets its line."""
        try:
            return self.make_game(**overrides)
        except InvalidInputError as error:
            raise fault("parameters" if self.parameters else "variant", str(error)) from None

    def resolved(self) -> Self:
        """With every parameter of the game spelt out, so that it no longer depends on a preset or a layout file."""
        game = self.make_game()
        preset = next((name for name in game.variants if name == (self.variant or "").strip().lower()), None)
        return self.model_copy(update={"variant": preset, "parameters": game.parameters()})

    def stored(self) -> dict[str, Any]:
        """The keys of a resolved spec in a replay or an export."""
        return {"game": self.game, "game_version": self.game_version, "parameters": self.parameters}


def same_game(first: Game, second: Game) -> bool:
    return (first.name, first.version, first.parameters()) == (second.name, second.version, second.parameters())
