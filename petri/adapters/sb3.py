"""A native Stable-Baselines3 `VecEnv`, for `MaskablePPO`."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from petri.compiled.record import Array
from petri.compiled.rng import check_seed
from petri.core.game import Game
from petri.solo import Outcome, Solo, one_info


class PetriVecEnv(VecEnv):
    """One seat in each of `num_envs` games, against any agent. `Solo` lists the options.

    Wrap it in `VecMonitor` to have episodes logged.
    """

    _masks: Array

    def __init__(self, game: str | Game, num_envs: int, **options: Any) -> None:
        self._solo = Solo(game, num_envs, **options)
        self.render_mode = None
        self._started = False
        super().__init__(self._solo.num_envs, self._solo.view.space(), spaces.Discrete(self._solo.game.num_actions))

    def reset(self) -> Array:
        if self._started and all(seed is None for seed in self._seeds):
            self._solo.restart(np.arange(self.num_envs))
        else:
            self._solo.start([check_seed(seed) for seed in self._seeds])
        self._started = True
        self._reset_seeds()
        self._reset_options()
        return self._observe()

    def _observe(self) -> Array:
        views, infos = self._solo.observe()
        self._masks = infos["action_mask"].view(np.bool_)
        return views

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def _play(self, actions: Array) -> Outcome:
        return self._solo.step(actions)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        rewards, terminated, truncated = self._play(self._actions)
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": flag} for flag in truncated.tolist()]
        if len(which := np.flatnonzero(ended)):
            views, finals = self._solo.observe(which)
            for row, index in enumerate(which):
                infos[index] |= one_info(finals, row) | {"terminal_observation": views[row]}
            self._solo.restart(which)
        return self._observe(), rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Array:
        return self._masks

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"the games of a PetriVecEnv have no method {method_name!r}")
        return [self._masks[index] for index in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name not in ("render_mode", "action_masks"):
            raise AttributeError(f"the games of a PetriVecEnv have no attribute {attr_name!r}")
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"the games of a PetriVecEnv have no attribute {attr_name!r} to set")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Nothing is held open."""
