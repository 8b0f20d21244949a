"""A table: one batch of games in which the learner plays the league, and the experience that comes of it."""

import dataclasses

import numpy as np

from petri.batch import Batch
from petri.compiled.jit import bind
from petri.compiled.record import Array
from petri.compiled.rng import generators
from petri.core.features import NO_PIECE
from petri.core.game import Game
from petri.core.rewards import shaped_returns
from petri.search.gumbel import Gumbel

from ..checkpoint import checked, section
from ..config import Config
from ..networks.policy import Policy
from .advantages import OPEN, Chains
from .experience import Experience
from .league import SELF, League
from .seating import Seating


class Table:
    def __init__(self, config: Config, game: Game, count: int, seed: int, policy: Policy, league: League) -> None:
        self.config, self.game, self.league = config, game, league
        smallest = min(game.views, key=lambda name: game.views[name].nbytes)  # Actors do their own observing.
        self.batch = Batch(game, count, seed, copy=False, observation=smallest)
        self.batch.reset()
        self.seating = Seating(game, count, seed, policy, league)
        self.learner, self.opponents = self.seating.learner, self.seating.opponents
        self.rngs = generators(seed, count)
        self.seats = np.empty(count, np.int64)
        """In each game, the learner's seat, unless its opponent is SELF."""
        self.unfinished: Experience | None = None
        """Each seat's last move of the previous rollout, whose worth was not yet known."""
        self.unfinished_games = np.empty(0, np.int64)
        self._seat(np.arange(count))

    def _seat(self, games: Array) -> None:
        self.seating.draw(games)
        self.seats[games] = self.seating.generator.integers(self.game.players, size=len(games))

    def play(self, search: Gumbel | None) -> tuple[Experience, Array] | None:
        """Play one rollout. Return the learner's experience, and the rows of it that are ready to learn from."""
        config, count, players = self.config, self.batch.num_envs, self.game.players
        chains = Chains(count, players, count * (config.rollout_steps + players))
        parts, games = [], [self.unfinished_games]
        if self.unfinished is not None:
            chains.add(self.unfinished_games, self.unfinished.inputs.seats)
            parts.append(self.unfinished)
        for _ in range(config.rollout_steps):
            actions, states = np.empty(count, np.int64), self.batch.states
            movers = np.where(states["player"] == self.seats, SELF, self.opponents)
            for mover in np.unique(movers).tolist():
                which = np.flatnonzero(movers == mover)
                if mover == SELF:
                    inputs, output, choices = self.learner.decide(states, which, self.rngs, search)
                    parts.append(Experience(inputs, output.log_policy, choices, output.values, output.values))
                    games.append(which)
                    chains.add(which, inputs.seats)
                    actions[which] = inputs.actions[parts[-1].chosen]
                else:
                    actions[which] = self.seating.opponent_moves(mover, states, which, self.rngs)
            chains.pay(*self._step(actions))
        if not parts:
            return None
        rollout = Experience.join(parts)
        rollout = dataclasses.replace(
            rollout, advantages=chains.advantages(rollout.values, config.gamma, config.gae_lambda)
        )
        is_open = chains.successor[: chains.rows] == OPEN
        self.unfinished, self.unfinished_games = rollout.take(np.flatnonzero(is_open)), np.concatenate(games)[is_open]
        return rollout, np.flatnonzero(~is_open)

    def _step(self, actions: Array) -> tuple[Array, Array]:
        """Return what the step is worth to every seat, which is 0 until a game ends, and which games ended."""
        self.seating.note(self.batch.states, np.arange(len(actions)), actions)
        step = self.batch.step(actions)
        ended, worth = step.terminated | step.truncated, np.zeros_like(step.rewards)
        if ended.any():
            bind(shaped_returns)(step.rewards, step.scores, step.terminated, self.config.value.margin, worth)
            games = np.flatnonzero(ended)
            self.league.record(self.opponents[games], step.rewards[games, self.seats[games]])
            self._seat(games)
        return worth, ended

    def example(self) -> Experience:
        """One move with the types and shapes of this table's. Making it changes nothing."""
        inputs = self.learner.encode(self.batch.states, np.zeros(1, np.int64))
        inputs = dataclasses.replace(inputs, summary=np.tile(inputs.summary, self.config.network.stack))
        nothing = np.zeros(1, np.float32)
        return Experience(inputs, np.zeros(len(inputs.actions), np.float32), np.zeros(1, np.int64), nothing, nothing)

    def save(self) -> dict[str, Array]:
        arrays = self.seating.save(self.batch.states, self.rngs)
        arrays |= {"seats": self.seats, "unfinished_games": self.unfinished_games}
        arrays |= {f"history.{name}": array for name, array in self.learner.history.arrays.items()}
        if self.unfinished is not None:
            arrays |= {f"unfinished.{name}": array for name, array in self.unfinished.arrays().items()}
        return arrays

    def load(self, arrays: dict[str, Array]) -> None:
        """Raises ValueError or KeyError if the arrays are not what `save` gave."""
        count, players, summary = self.batch.num_envs, self.game.players, self.example().inputs.summary
        states, self.rngs = self.seating.load(arrays)
        self.batch.adopt(states)
        self.seats = checked(arrays, "seats", np.int64, (count,), 0, players - 1).copy()
        if history := section(arrays, "history"):
            self.learner.history.arrays = {
                "frames": checked(history, "frames", summary.dtype, (count, players, *summary.shape[1:])).copy(),
                "moment": checked(history, "moment", np.int64, (count, players, 2)).copy(),
            }
        waiting = arrays["unfinished_games"].size
        self.unfinished_games = checked(arrays, "unfinished_games", np.int64, (waiting,), 0, count - 1)
        if waiting:
            self.unfinished = self._checked_moves(section(arrays, "unfinished"), waiting)
            if len(np.unique(self.unfinished_games * players + self.unfinished.inputs.seats)) < waiting:
                raise ValueError("a seat has two unfinished moves")

    def _checked_moves(self, arrays: dict[str, Array], count: int) -> Experience:
        """Their numbers will index arrays in compiled code, and their counts will size them."""
        like, game = self.example().arrays(), self.game

        def take(name: str, rows: int, low: int | None = None, high: Array | int | None = None) -> Array:
            return checked(arrays, name, like[name].dtype, (rows, *like[name].shape[1:]), low, high)

        piece_counts = take("piece_counts", count, 0, self.learner.encode.features.max_pieces)
        move_counts = take("move_counts", count, 1, game.num_actions)
        pieces, moves = int(piece_counts.sum()), int(move_counts.sum())
        for name, rows in (("pieces", pieces), ("moves", moves), ("log_policy", moves)):
            take(name, rows)
        for name in ("summary", "state", "values", "advantages"):
            take(name, count)
        take("seats", count, 0, game.players - 1)
        take("choices", count, 0, move_counts - 1)
        take("actions", moves, 0, game.num_actions - 1)
        take("links", pieces, NO_PIECE, np.repeat(piece_counts - 1, piece_counts)[:, None])
        if self.learner.encode.features.piece:  # Otherwise they are neither written nor read.
            take("targets", moves, NO_PIECE, np.repeat(piece_counts - 1, move_counts))
        else:
            take("targets", moves)
        return Experience.from_arrays(arrays)
