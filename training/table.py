"""A table: one batch of games in which the learner plays the league, and the experience that comes of it."""

import dataclasses

import numpy as np

from petri.batch import Batch
from petri.game import Game
from petri.jit import bind
from petri.record import Array
from petri.rng import generators
from petri.rules import RUNNING
from petri.search.gumbel import Gumbel
from petri.search.margin import blend_games

from .advantages import OPEN, Chains
from .agent import Mind
from .checkpoint import section
from .config import Config
from .experience import Experience
from .league import SELF, League
from .policy import Policy


class Table:
    def __init__(self, config: Config, game: Game, count: int, seed: int, policy: Policy, league: League) -> None:
        self.config, self.game, self.league = config, game, league
        smallest = min(game.views, key=lambda name: game.views[name].nbytes)  # Minds do their own observing.
        self.batch = Batch(game, count, seed, copy=False, observation=smallest)
        self.batch.reset()
        self.learner = Mind(policy, game)
        self.past = [Mind(past, game, self.learner.history) for past in league.past]
        self.generator = np.random.default_rng(seed)
        self.rngs = generators(seed, count)
        self.opponents, self.seats = np.empty(count, np.int64), np.empty(count, np.int64)
        """In each game: who holds the other seats, and the learner's seat if that is not SELF."""
        self.moves: list[list[int]] = [[] for _ in range(count)]
        self.unfinished: Experience | None = None
        """Each seat's last move of the previous rollout, whose worth was not yet known."""
        self.unfinished_games = np.empty(0, np.int64)
        self._seat(np.arange(count))

    def _seat(self, games: Array) -> None:
        self.opponents[games] = self.league.draw(len(games), self.generator)
        self.seats[games] = self.generator.integers(self.game.players, size=len(games))
        for game in games.tolist():
            self.moves[game] = []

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
                    inputs, judged, choices = self.learner.decide(states, which, self.rngs, search)
                    parts.append(Experience(inputs, judged.log_policy, choices, judged.values, judged.values))
                    games.append(which)
                    chains.add(which, inputs.seats)
                    actions[which] = inputs.actions[parts[-1].chosen]
                else:
                    actions[which] = self._opponent_moves(mover, which)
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

    def _opponent_moves(self, opponent: int, which: Array) -> Array:
        fixed, states = self.league.fixed, self.batch.states
        if opponent < len(fixed):
            return fixed[opponent].choose(self.game, states, which, self.rngs)
        _, judged, choices = self.past[opponent - len(fixed)].decide(states, which, self.rngs, None)
        moves: Array = judged.actions[judged.starts[:-1] + choices]
        return moves

    def _step(self, actions: Array) -> tuple[Array, Array]:
        """Return what the step is worth to every seat, which is 0 until a game ends, and which games ended."""
        step = self.batch.step(actions)
        for moves, action in zip(self.moves, actions.tolist(), strict=True):
            moves.append(action)
        ended, worth = step.terminated | step.truncated, np.zeros_like(step.rewards)
        if ended.any():
            bind(blend_games)(step.rewards, step.scores, step.terminated, self.config.value.margin, worth)
            games = np.flatnonzero(ended)
            self.league.record(self.opponents[games], step.rewards[games, self.seats[games]])
            self._seat(games)
        return worth, ended

    def save(self) -> dict[str, Array]:
        """Games are kept as seeds and actions: raw states from a file could not be trusted by compiled code."""
        arrays = {
            "seeds": self.batch.seeds,
            "lengths": np.array([len(moves) for moves in self.moves]),
            "moves": np.array([action for moves in self.moves for action in moves], np.int64),
            "rngs": self.rngs.view(np.int64),
            "opponents": self.opponents,
            "seats": self.seats,
            "unfinished_games": self.unfinished_games,
        }
        arrays |= {f"history.{name}": array for name, array in self.learner.history.arrays.items()}
        if self.unfinished is not None:
            arrays |= {f"unfinished.{name}": array for name, array in self.unfinished.arrays().items()}
        return arrays

    def load(self, arrays: dict[str, Array]) -> None:
        """Raises ValueError or KeyError if the arrays are not what `save` gave."""
        self.rngs[:], self.opponents[:], self.seats[:] = (
            arrays["rngs"].view(np.uint64),
            arrays["opponents"],
            arrays["seats"],
        )
        self.moves = [moves.tolist() for moves in np.split(arrays["moves"], np.cumsum(arrays["lengths"])[:-1])]
        states = self.game.start(arrays["seeds"])
        if len(self.moves) != len(states) or not all(0 <= action < self.game.num_actions for action in arrays["moves"]):
            raise ValueError("the games in progress do not fit the config")
        for step in range(max(map(len, self.moves))):
            which = [game for game, moves in enumerate(self.moves) if len(moves) > step]
            self.game.play(states, np.array(which), np.array([self.moves[game][step] for game in which], np.int64))
            if (states["status"] != RUNNING).any():
                raise ValueError("a game in progress does not replay")
        self.batch.adopt(states)
        self.learner.history.arrays = section(arrays, "history")
        self.unfinished_games = arrays["unfinished_games"]
        if unfinished := section(arrays, "unfinished"):
            self.unfinished = Experience.from_arrays(unfinished)
            if len(self.unfinished) != len(self.unfinished_games) or len(self.unfinished) != len(unfinished["values"]):
                raise ValueError("the unfinished moves do not fit their games")
