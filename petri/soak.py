"""Play a game's engine and its reference side by side, and stop at the first difference."""

import importlib
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from petri.aec import Env
from petri.agents import Agent
from petri.errors import InvalidInputError, MissingExtraError
from petri.game import Game
from petri.loading import load_agent
from petri.registry import make_game
from petri.rng import check_seed


class Reference(Protocol):
    """One game by the letter of the rules, built as `Reference(game.parameters(), the first position)`.

    It has no randomness. It reads each chance outcome from the engine's position, and checks that it was possible.
    """

    mover: int
    terminated: bool
    truncated: bool
    events: Counter[str]
    """How often each notable thing has happened, to show what a soak has covered."""

    def legal_actions(self) -> set[int]:
        """Empty after the end."""

    def step(self, action: int, outcome: dict[str, Any]) -> None:
        """Take a legal action. `outcome` is the engine's position after it, to be read for chance only."""

    def check(self, position: dict[str, Any]) -> None:
        """Raise DifferenceError unless the engine's position shows the same table."""

    def scores(self) -> list[int]: ...

    def rewards(self) -> list[float]:
        """What the last step paid to each seat."""


class DifferenceError(AssertionError):
    """The engine and the reference disagree, so one of them has a bug."""


@dataclass
class Tally:
    """What a soak has played without finding a difference."""

    games: int = 0
    steps: int = 0
    events: Counter[str] = field(default_factory=Counter)


def agree(what: str, engine: object, reference: object) -> None:
    if engine != reference:
        raise DifferenceError(f"{what}: the engine has {engine}, the reference has {reference}")


def find_reference(game: Game) -> Callable[[dict[str, Any], dict[str, Any]], Reference]:
    """The class `Reference` of the module `reference` that lies beside the game's own module."""
    package, dot, _ = type(game).__module__.rpartition(".")
    name = f"{package}{dot}reference"
    try:
        found: Callable[..., Reference] = importlib.import_module(name).Reference
    except ModuleNotFoundError as error:
        if error.name == name:
            raise InvalidInputError(f"{game.name} has no reference: there is no module {name}") from None
        raise MissingExtraError(f"The reference of {game.name}", "test") from error
    return found


def compare(env: Env, reference: Reference, position: dict[str, Any]) -> None:
    """Raise DifferenceError unless the two agree on the table and on all that a seat is told."""
    seats = env.possible_agents
    reference.check(position)
    agree("terminated", [env.terminations[seat] for seat in seats], [reference.terminated] * len(seats))
    agree("truncated", [env.truncations[seat] for seat in seats], [reference.truncated] * len(seats))
    agree("scores", [env.infos[seat]["score"] for seat in seats], reference.scores())
    agree("rewards", [env.rewards[seat] for seat in seats], reference.rewards())
    if not (reference.terminated or reference.truncated):
        agree("mover", env.agent_selection, seats[reference.mover])
    masked = set(np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist())
    legal = reference.legal_actions()
    agree("legal actions that the other lacks", sorted(masked - legal), sorted(legal - masked))


def soak(
    game: str | Game,
    /,
    *,
    agents: Sequence[str | Agent] = ("careful",),
    seed: int | None = None,
    games: int | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    **parameters: Any,
) -> Tally:
    """Play whole games until one of the limits is reached.

    Args:
        game: a game's name, or a Game.
        agents: each step is chosen by one of these, drawn uniformly. Repeat a name to give it more weight.
        seed: decides all games and moves.
        games, steps, seconds: the limits. Give at least one.
        **parameters: `variant`, and any of the game's parameters.

    Raises:
        DifferenceError: with the parameters, the seed for `env.reset` and the actions that lead to the difference.
    """
    if games is None and steps is None and seconds is None:
        raise InvalidInputError("a soak needs a limit: games, steps or seconds")
    if not agents:
        raise InvalidInputError("a soak needs at least one agent")
    env = Env(make_game(game, **parameters))
    rng = np.random.default_rng(check_seed(seed))
    players = [load_agent(agent, seed=int(rng.integers(2**63))) for agent in agents]
    tally, started = Tally(), time.monotonic()
    while True:
        used = (tally.games, tally.steps, time.monotonic() - started)
        if any(limit is not None and done >= limit for done, limit in zip(used, (games, steps, seconds), strict=True)):
            return tally
        _play(env, players, rng, tally)


def _play(env: Env, players: list[Agent], rng: np.random.Generator, tally: Tally) -> None:
    parameters, seed = env.game.parameters(), int(rng.integers(2**63))
    actions: list[int] = []
    env.reset(seed=seed)
    try:
        reference = find_reference(env.game)(parameters, env.position())
        compare(env, reference, env.position())
        while not (reference.terminated or reference.truncated):
            actions.append(players[rng.integers(len(players))].act(env))
            env.step(actions[-1])
            position = env.position()
            reference.step(actions[-1], position)
            compare(env, reference, position)
    except DifferenceError as error:
        raise DifferenceError(
            f"{error}\ngame: {env.game.name}\nparameters: {parameters}\nseed: {seed}\nactions: {actions}"
        ) from None
    tally.games += 1
    tally.steps += len(actions)
    tally.events += reference.events
