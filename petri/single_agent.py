"""The Gymnasium environments: one seat against any agent. `Solo` lists their options."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from petri.aec import Env, whole_action
from petri.compiled.record import Array
from petri.compiled.rng import check_seed, spawn
from petri.errors import InvalidInputError, OutOfOrderError
from petri.solo import Solo, one_info


class SingleEnv(gymnasium.Env[Array, Any]):
    """The mask is in `info["action_mask"]`, and `action_masks()` gives it as bool."""

    metadata = {"render_modes": list(Env.RENDER_MODES), "render_fps": Env.RENDER_FPS}

    def __init__(self, game: str, render_mode: str | None = None, **options: Any) -> None:
        self._solo = Solo(game, 1, **options)
        self._table = Env(self._solo.game, observation=options.get("observation"), render_mode=render_mode)
        self.render_mode = self._table.render_mode
        self.observation_space = self._solo.view.space()
        self.action_space = spaces.Discrete(self._solo.game.num_actions)

    @property
    def aec(self) -> Env:
        """A copy of the game as it stands, for agents and for drawing."""
        self._table.adopt(self._solo.states.copy())
        return self._table

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """`options["position"]` is where to begin. The opponent moves on until it is the learner's turn."""
        seed = None if seed is None else check_seed(seed)
        super().reset(seed=seed)
        self._solo.start([self.np_random.integers(2**53) if seed is None else seed], (options or {}).get("position"))
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        number = whole_action(action)
        if not 0 <= number < self._solo.game.num_actions:
            raise self._solo.game.refusal(self._solo.states, number)
        rewards, terminated, truncated = self._solo.step([number])
        observation, info = self._observe()
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        views, infos = self._solo.observe()
        return views[0], one_info(infos, 0)

    def action_masks(self) -> Array:
        mask: Array = self._solo.observe()[1]["action_mask"][0].view(np.bool_)
        return mask

    def position(self) -> dict[str, Any]:
        return self._solo.game.position(self._solo.states)

    def render(self) -> Any:
        self._table.metadata["render_fps"] = self.metadata["render_fps"]
        return self.aec.render()

    def _repr_svg_(self) -> str | None:
        try:
            return self.aec._repr_svg_()
        except OutOfOrderError:
            return None

    def close(self) -> None:
        self._table.close()


class SingleVectorEnv(VectorEnv[Array, Array, Array]):
    """A game that ends restarts in the same step, so a mask is never empty. `final_obs` and `final_info` tell of it."""

    metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(self, game: str, num_envs: int, **options: Any) -> None:
        self._solo = Solo(game, num_envs, **options)
        self.num_envs = self._solo.num_envs
        self.single_observation_space = self._solo.view.space()
        self.single_action_space = spaces.Discrete(self._solo.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """`seed` is one number for all, or a list with each game's."""
        if isinstance(seed, list | tuple):
            if len(seed) != self.num_envs:
                raise InvalidInputError(f"there are {self.num_envs} games, but {len(seed)} seeds")
            seeds: Any = [check_seed(each) for each in seed]
        else:
            super().reset(seed=None if seed is None else check_seed(seed))
            seeds = spawn(int(self.np_random.integers(2**53)), self.num_envs)
        self._solo.start(seeds, (options or {}).get("position"))
        views, infos = self._solo.observe()
        return views, _flagged(infos, np.ones(self.num_envs, np.bool_))

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        rewards, terminated, truncated = self._solo.step(actions)
        ended, finals = terminated | truncated, {}
        if len(which := np.flatnonzero(ended)):
            views, infos = self._solo.observe(which)
            final_obs = np.full(self.num_envs, None, object)
            final_info = {key: np.zeros((self.num_envs, *part.shape[1:]), part.dtype) for key, part in infos.items()}
            for row, index in enumerate(which):
                final_obs[index] = views[row]
            for key, part in infos.items():
                final_info[key][which] = part
            finals = _flagged({"final_obs": final_obs, "final_info": _flagged(final_info, ended)}, ended)
            self._solo.restart(which)
        views, infos = self._solo.observe()
        return views, rewards, terminated, truncated, _flagged(infos, np.ones(self.num_envs, np.bool_)) | finals

    def action_masks(self) -> Array:
        return self._solo.observe()[1]["action_mask"].view(np.bool_)


def _flagged(infos: dict[str, Any], present: Array) -> dict[str, Any]:
    """Beside each key, Gymnasium wants `_key`: the games for which it holds a value."""
    return infos | {f"_{key}": present.copy() for key in infos}
