"""The rollout collector: games in which the learner plays itself and the league, and the transitions of its moves."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from petri.agents.base import parts_of, refill
from petri.batch import Batch
from petri.compiled.record import Array
from petri.compiled.rng import generators, spawn
from petri.core.game import ChooseBoards, Game
from petri.core.rewards import seat_returns

from ..agents.network import NetworkAgent, evaluating
from ..checkpoint import checked
from ..networks.hidden_states import HiddenStates
from ..networks.inputs import Inputs
from .episodes import Finished
from .matchmaking import Matchmaking
from .openings import Openings, StartStates
from .opponents import SELF, OpponentPool
from .transitions import PENDING, Trajectories, Transitions


class Collector:
    """`Context.collector` makes one. The games are shared evenly among the setups.

    Attributes:
        behaviour: the agent that makes the learner's moves. Its `epsilon` and `temperature` may change at any time.
        steps: the environment steps taken so far, of all seats and workers.
        choose_boards: a curriculum, or None. `choose_boards(game, count)` returns the boards of so many new games, in
            any setup that has several. It may be set at any time, and decides the first games too.
        finished: the games that ended in the last rollout, with their boards and results.
    """

    choose_boards: ChooseBoards | None = None
    finished: Finished

    def __init__(
        self,
        games: Sequence[Game],
        behaviour: NetworkAgent,
        opponents: OpponentPool,
        num_envs: int,
        rollout_steps: int,
        seed: int,
        margin: tuple[float, float],
        workers: int,
        openings: Openings | None = None,
    ) -> None:
        self.behaviour, self.opponents, self.steps = behaviour, opponents, 0
        self._rollout_steps, self._steps_of_all = rollout_steps, workers * num_envs * rollout_steps
        shares, seeds = np.array_split(np.arange(num_envs), len(games)), spawn(seed, len(games)).tolist()
        self.batches = [
            _LeagueBatch(
                Matchmaking(game, setup, len(share), own, behaviour, opponents),
                own,
                behaviour,
                margin,
                None if openings is None else StartStates(openings, game, setup, own, behaviour.stateless()),
            )
            for setup, (game, share, own) in enumerate(zip(games, shares, seeds, strict=True))
        ]

    def collect(self) -> Transitions:
        """Play one rollout, with the network in evaluation mode, and return the learner's moves.

        A finished game pays its shaped return, and a truncated one 0. Each seat's last move is still pending: the
        next rollout begins with it.
        """
        self.opponents.refresh(self.steps, np.concatenate([batch.matchmaking.opponents for batch in self.batches]))
        for batch in self.batches:
            batch.follow(self.choose_boards, is_first=not self.steps)
        with evaluating(self.behaviour):
            rollout = Transitions.join([batch.play(self._rollout_steps) for batch in self.batches])
        self.finished = Finished(*map(np.concatenate, zip(*(batch.finished() for batch in self.batches), strict=True)))
        self.steps += self._steps_of_all
        return dataclasses.replace(rollout, games=tuple(batch.game for batch in self.batches))

    def boards_of(self, moves: Transitions) -> Array:
        """The board that each of some moves was made on."""
        seeds, setups = (np.array([getattr(it, name) for it in moves.episodes], np.int64) for name in ("seed", "setup"))
        return np.choose(setups, [batch.game.drawn_boards(seeds) for batch in self.batches])

    def state_dict(self) -> dict[str, Any]:
        games = [batch.state_dict() for batch in self.batches]
        return {"steps": self.steps, "opponents": self.opponents.state_dict(), "games": games}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.steps = int(state["steps"])
        self.opponents.load_state_dict(state["opponents"])
        for batch, saved in zip(self.batches, state["games"], strict=True):
            batch.load_state_dict(saved)


class _LeagueBatch:
    """The games of one setup."""

    def __init__(
        self,
        matchmaking: Matchmaking,
        seed: int,
        behaviour: NetworkAgent,
        margin: tuple[float, float],
        archive: StartStates | None,
    ) -> None:
        game, count = matchmaking.game, len(matchmaking.opponents)
        self.game, self.matchmaking, self._behaviour, self._margin = game, matchmaking, behaviour, margin
        self._archive, self._seed = archive, seed
        self._endings: list[tuple[Array, ...]] = []
        smallest = min(game.views, key=lambda name: game.views[name].nbytes)  # Agents do their own observing.
        # Updating the outputs in place needs the games to change by steps alone.
        self._batch = Batch(game, count, seed, copy=archive is not None, observation=smallest)
        self._all = np.arange(count)
        self._batch.reset()
        self._rngs = generators(seed, count)
        self._seats = np.empty(count, np.int64)
        """In each game, a seat of the learner's team, unless its opponent is SELF."""
        self._seat(self._all)
        # No rows yet, but of the right types. Asking the network for them also shows at once whether it works.
        with evaluating(behaviour):
            inputs, output, choices = behaviour.stateless().decide(
                game, self._batch.states, self._all[:1], self._rngs.copy()
            )
        self.pending = _rows(inputs, output.log_policy, choices, output.values, self._all[:1]).take(self._all[:0])
        """Each seat's last move of the previous rollout, whose successor is yet to come."""
        self._pending_games = self._all[:0]

    def follow(self, choose_boards: ChooseBoards | None, *, is_first: bool) -> None:
        """Take up the curriculum, before each rollout."""
        self._batch.choose_boards = choose_boards
        if is_first and choose_boards is not None:
            self._batch.reset(self._seed)
        if self._archive is not None:  # It begins the later games itself.
            self._batch.choose_boards, self._archive.choose_boards = None, choose_boards

    def finished(self) -> Finished:
        """The games that have ended since the last call."""
        none = self._all[:0], np.zeros((0, self.game.players), np.float32), self._all[:0], self._all[:0]
        episodes, rewards, opponents, seats = map(np.concatenate, zip(none, *self._endings, strict=True))
        self._endings = []
        teams = (np.arange(self.game.players) - seats[:, None]) % self.game.num_teams
        boards = self.game.drawn_boards([it.seed for it in episodes])
        setups = np.full(len(boards), self.matchmaking.setup)
        return Finished(setups, boards, rewards, (teams == 0) | (opponents == SELF)[:, None])

    def _seat(self, games: Array) -> None:
        self.matchmaking.draw(games)
        self._seats[games] = self.matchmaking.generator.integers(self.game.players, size=len(games))

    def _movers(self, states: Array) -> Array:
        return np.where((states["player"] - self._seats) % self.game.num_teams == 0, SELF, self.matchmaking.opponents)

    def play(self, steps: int) -> Transitions:
        count, matchmaking = len(self._all), self.matchmaking
        trajectories = Trajectories(count, self.game.players, count * (steps + self.game.players))
        trajectories.add(self._pending_games, self.pending.inputs.seats, self.pending.rewards)
        pending = self.pending
        parts = [
            (
                pending.inputs,
                pending.log_policy,
                pending.choices,
                pending.values,
                pending.steps,
                pending.episodes,
                self._pending_games,
            )
        ]
        for _ in range(steps):
            actions, states, own = np.empty(count, np.int64), self._batch.states, self._all
            if matchmaking.pool.agents:
                movers = self._movers(states)
                own = (movers == SELF).nonzero()[0]
                for opponent in sorted(set(movers.tolist()) - {SELF}):
                    which = (movers == opponent).nonzero()[0]
                    actions[which] = matchmaking.moves_of(opponent, states, which, self._rngs)
            if len(own):
                inputs, output, choices = self._behaviour.decide(self.game, states, own, self._rngs)
                trajectories.add(own, inputs.seats)
                actions[own] = output.actions[output.starts[:-1] + choices]
            matchmaking.note(states, self._all, actions)
            if len(own):
                parts.append(
                    (
                        inputs,
                        output.log_policy,
                        choices,
                        output.values,
                        states["steps"][own],
                        matchmaking.episodes[own],
                        own,
                    )
                )
            self._step(actions, trajectories)
        matchmaking.written()
        seen, *columns = zip(*parts, strict=True)
        *made, episodes, games = map(np.concatenate, columns)
        rollout = trajectories.chained(dataclasses.replace(_rows(Inputs.join(seen), *made), episodes=episodes))
        waiting = np.flatnonzero(rollout.successors == PENDING)
        self.pending, self._pending_games = rollout.take(waiting), games[waiting]
        return rollout

    def _step(self, actions: Array, trajectories: Trajectories) -> None:
        step = self._batch.step(actions)
        if len(games := (ended := step.terminated | step.truncated).nonzero()[0]):
            returns = seat_returns(step.rewards, step.scores, step.terminated, self._margin, self.game.num_teams)
            trajectories.pay(returns, ended)
            opponents, seats = self.matchmaking.opponents[games], self._seats[games]
            self.matchmaking.pool.record(opponents, step.rewards[games, seats])
            self._endings.append((self.matchmaking.episodes[games], step.rewards[games], opponents, seats))
            self._seat(games)
        if self._archive is not None:
            states = self._batch.states
            self._archive.offer(states, self.matchmaking.written)
            if (cut := self._archive.are_cut(states)).any():
                trajectories.cut(cut)
                self._seat(np.flatnonzero(cut))
            if len(games := np.flatnonzero(ended | cut)):
                self.matchmaking.written(games)
                states[games], self.matchmaking.episodes[games] = self._archive.begin(len(games))

    def state_dict(self) -> dict[str, Any]:
        """Of a pending move, only what the network said is kept. The rest follows from its game."""
        pending = {name: getattr(self.pending, name) for name in ("log_policy", "values", "rewards")}
        pending |= {"games": self._pending_games, "seats": self.pending.inputs.seats}
        state = self.matchmaking.state_dict(self._batch.states, self._rngs) | {"seats": self._seats, "pending": pending}
        if hidden := self._hidden_states():
            state["hidden"] = {name: it.of_all_seats(self._batch.states) for name, it in hidden.items()}
        if self.pending.inputs.carry is not None:
            pending["carry"] = self.pending.inputs.carry
        return state if self._archive is None else state | {"archive": self._archive.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        count, last_seat, pending = len(self._all), self.game.players - 1, state["pending"]
        states, self._rngs = self.matchmaking.load_state_dict(state)
        self._batch.adopt(states)
        if self._archive is not None:
            self._archive.load_state_dict(state["archive"])
        self._seats = checked(state, "seats", np.int64, (count,), 0, last_seat)
        self.matchmaking.remind_opponents(self._seats)
        rows = (pending["games"].size,)
        games = self._pending_games = checked(pending, "games", np.int64, rows, 0, count - 1)
        if len(games):
            inputs, steps = self._seen_again(games, checked(pending, "seats", np.int64, rows, 0, last_seat))
            episodes = self.matchmaking.episodes[games]
            made = [episode.actions[step] for episode, step in zip(episodes, steps.tolist(), strict=True)]
            choices = inputs.find(np.array(made)) - inputs.move_starts[:-1]
            log_policy = checked(pending, "log_policy", np.float32, inputs.actions.shape, finite=False)
            if size := self._behaviour.policy.carry_size:
                inputs = inputs.following(checked(pending, "carry", np.float32, (*rows, size)))
            values, rewards = (checked(pending, name, np.float32, rows) for name in ("values", "rewards"))
            self.pending = dataclasses.replace(
                _rows(inputs, log_policy, choices, values, steps), rewards=rewards, episodes=episodes
            )
        for name, hidden in self._hidden_states().items():
            shape = hidden.of_all_seats(self._batch.states).shape
            hidden.restore(self._batch.states, checked(state["hidden"], name, np.float32, shape))

    def _hidden_states(self) -> dict[str, HiddenStates]:
        """Of every network with a memory that plays here."""
        return {
            f"{number}.{place}": hidden
            for number, agent in ({SELF: self._behaviour} | self.matchmaking.pool.agents).items()
            for place, part in enumerate(parts_of(agent))
            if isinstance(part, NetworkAgent) and part.remembers and (hidden := part.actor(self.game).hidden)
        }

    def _seen_again(self, games: Array, seats: Array) -> tuple[Inputs, Array]:
        """The inputs and the step of each of these seats' last move. A frame stack is filled again on the way."""
        states, last = np.zeros(len(self._all), self.game.state_dtype), np.full((len(self._all), self.game.players), -1)
        for step, which in enumerate(self.matchmaking.replay(states)):
            own = which[self._movers(states)[which] == SELF]
            last[own, states["player"][own]] = step
        steps, actor = last[games, seats], self._behaviour.actor(self.game)
        if (steps < 0).any() or len(set(zip(games.tolist(), seats.tolist(), strict=True))) < len(games):
            raise ValueError("a pending move was never made")
        parts: list[Inputs] = []

        def moments() -> Iterator[tuple[Array, Array]]:
            for step, which in enumerate(self.matchmaking.replay(states)):
                if remembers:
                    yield states, which[self._movers(states)[which] == SELF]
                if len(now := games[steps == step]):
                    parts.append(actor.inputs(states, now))

        remembers = self._behaviour.remembers
        refill(self._behaviour, self.game, moments())
        return Inputs.join(parts).take(np.argsort(np.argsort(steps, kind="stable"))), steps


def _rows(inputs: Inputs, log_policy: Array, choices: Array, values: Array, steps: Array) -> Transitions:
    """Moves that have no reward, successor or episode yet."""
    unknown = np.zeros_like(values), np.full(len(steps), PENDING), np.full(len(steps), None, object)
    return Transitions(inputs, log_policy, choices, values, *unknown, steps)
