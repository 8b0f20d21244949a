"""What must hold after every step of a batch, checked by compiled code.

A game adds its own in a module `invariants` beside its class: a `jit` function `broken(board, state)`, which returns
the index in the module's `INVARIANTS` of the first that a running game breaks, or `SOUND`.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from petri.batch import Batch, Step
from petri.compiled.jit import bind, inline, jit
from petri.compiled.record import Array
from petri.core import kernels
from petri.core.boards import board_of
from petri.core.rules import RUNNING, BaseBoard, BaseState
from petri.core.teams import num_teams

SOUND = -1

_EVERY_GAME = (
    "the game is running, and the step names its mover",
    "there is a legal action",
    "the mask holds the legal actions and nothing else",
    "rewards are from -1 to 1, sum to zero, and are paid only at the end",
    "partners are paid alike",
    "the step shows the scores",
    "an observation that is updated in place equals one written whole",
    "an observation stays within its channels' bounds",
)
_MOVER, _CHOICE, _MASK, _REWARDS, _PARTNERS, _SCORES, _IN_PLACE, _BOUNDS = range(len(_EVERY_GAME))
_FIRST_OWN = len(_EVERY_GAME)


@inline
def _none_of_its_own(board: BaseBoard, state: BaseState) -> int:
    return SOUND


@inline
def _mask_fault(rules: kernels.AnyRules, board: BaseBoard, state: BaseState, mask: Array, actions: Array) -> int:
    count = rules.legal_actions(board, state, actions)
    if count < 1:
        return _CHOICE
    marked = np.int32(0)
    for action in range(len(mask)):
        marked = np.int32(marked + (mask[action] != 0))
    for action in actions[:count]:
        if not (0 <= action < len(mask) and mask[action] == 1 and rules.is_legal(board, state, action)):
            return _MASK
    return SOUND if marked == count else _MASK


@inline
def _fair(rewards: Array, terminated: bool) -> bool:
    total = 0.0
    for reward in rewards:
        total += reward
        if not abs(reward) <= terminated:
            return False
    return abs(total) < 1e-5


@jit
def _check_games(
    rules: kernels.AnyRules,
    broken: Callable[[Any, Any], int],
    boards: Array,
    states: Array,
    masks: Array,
    players: Array,
    rewards: Array,
    scores: Array,
    terminated: Array,
    truncated: Array,
    actions: Array,
) -> tuple[int, int]:
    """A game's own invariants come before any call of its rules, which trust the state."""
    for game in range(len(states)):
        state = states[game]
        board = board_of(boards, state)
        if state.status != RUNNING or not 0 <= state.player < board.players or players[game] != state.player:
            return game, _MOVER
        own = broken(board, state)
        if own != SOUND:
            return game, _FIRST_OWN + own
        fault = _mask_fault(rules, board, state, masks[game], actions)
        if fault != SOUND:
            return game, fault
        if not _fair(rewards[game], terminated[game]):
            return game, _REWARDS
        for seat in range(num_teams(board), board.players):
            if rewards[game, seat] != rewards[game, seat - num_teams(board)]:
                return game, _PARTNERS
        for seat in range(0 if terminated[game] or truncated[game] else board.players):
            if scores[game, seat] != rules.score(board, state, seat):
                return game, _SCORES
    return 0, SOUND


@jit
def _check_views(shown: Array, whole: Array, low: Array, high: Array) -> tuple[int, int]:
    """Each observation is one flat row."""
    for game in range(len(shown)):
        row, expected = shown[game], whole[game]
        differs = outside = False
        for index in range(len(row)):  # With no early exit, this is vectorised.
            differs |= row[index] != expected[index]
            outside |= (row[index] < low[index]) | (row[index] > high[index])
        if differs or outside:
            return game, _IN_PLACE if differs else _BOUNDS
    return 0, SOUND


class Inspector:
    """Checks one batch, which pays no dense reward. `own` is its game's module of invariants, if it has one."""

    def __init__(self, batch: Batch, own: ModuleType | None) -> None:
        game, view, space = batch.game, batch.view, batch.view.space()
        self._batch, self._all = batch, np.arange(batch.num_envs)
        self._names: tuple[str, ...] = _EVERY_GAME + (own.INVARIANTS if own else ())
        self._check = game.kernel(_check_games, own.broken if own else _none_of_its_own)
        self._observe = game.kernel(kernels.observe_games, view.write)
        self._bounds = space.low.ravel(), space.high.ravel()
        self._whole = np.empty((batch.num_envs, *view.shape), view.dtype)
        self._masks = np.empty((batch.num_envs, game.num_actions), np.int8)
        self._actions = game.scratch()

    def first_broken(self, step: Step) -> tuple[int, str] | None:
        """A game of the batch and an invariant that it breaks, given the batch's last step."""
        boards, states = self._batch.game.boards, self._batch.states
        told = step.action_mask, step.player, step.rewards, step.scores, step.terminated, step.truncated
        game, broken = self._check(boards, states, *told, self._actions)
        if broken == SOUND:
            self._observe(boards, states, self._all, kernels.MOVER, self._whole, self._masks)
            rows = (views.reshape(len(states), -1) for views in (step.observation, self._whole))
            game, broken = bind(_check_views)(*rows, *self._bounds)
        return None if broken == SOUND else (game, self._names[broken])
