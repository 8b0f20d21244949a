"""A batched TorchRL environment: one seat in each of many games, against any agent."""

from typing import Any

import numpy as np

from petri.compiled.rng import check_seed, spawn
from petri.errors import InvalidInputError, require
from petri.solo import Solo

require("TorchRL", "torchrl", "torchrl")

import torch  # noqa: E402
from tensordict import TensorDict, TensorDictBase  # noqa: E402
from torchrl.data import Binary, Bounded, Categorical, Composite, Unbounded  # noqa: E402
from torchrl.envs import EnvBase  # noqa: E402


class PetriEnv(EnvBase):
    """Its batch size is `(num_envs,)`, and `Solo` lists the options. Every row is a move of the learner's.

    It observes `observation`, a bool `action_mask` and `seat`. `rand_action` takes a legal one.
    """

    def __init__(self, game: str, num_envs: int, **options: Any) -> None:
        solo = Solo(game, num_envs, **options)
        games, actions, box = solo.num_envs, solo.game.num_actions, solo.view.space()
        super().__init__(device="cpu", batch_size=[games])
        self._solo, self._started = solo, False
        self._set_seed(None)
        low, high = (torch.tensor(bound).expand(games, *box.shape) for bound in (box.low, box.high))
        self.observation_spec = Composite(
            observation=Bounded(low, high, low.shape, dtype=low.dtype),
            action_mask=Binary(actions, (games, actions), dtype=torch.bool),
            seat=Categorical(solo.game.players, (games,)),
            shape=(games,),
        )
        self.action_spec = Categorical(actions, (games,))
        self.reward_spec = Unbounded((games, 1))
        flags = {key: Categorical(2, (games, 1), dtype=torch.bool) for key in ("done", "terminated", "truncated")}
        self.done_spec = Composite(flags, shape=(games,))

    def _set_seed(self, seed: int | None) -> None:
        self._seed, self._started = check_seed(seed), False

    def _reset(self, tensordict: TensorDictBase | None = None, **keywords: Any) -> TensorDictBase:
        flags = None if tensordict is None else tensordict.get("_reset", None)
        if flags is not None and not flags.all():
            self._solo.restart(np.flatnonzero(flags.numpy()))
        elif self._started:
            self._solo.restart(np.arange(self._solo.num_envs))
        else:
            self._solo.start(spawn(self._seed, self._solo.num_envs))
            self._started = True
        return self._observe()

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        if (stepping := tensordict.get("_step", None)) is not None and not stepping.all():
            raise InvalidInputError("all games step together: pass break_when_any_done=False, not break_when_all_done")
        rewards, terminated, truncated = self._solo.step(tensordict["action"].numpy())
        columns = {"reward": rewards.astype(np.float32), "terminated": terminated, "truncated": truncated}
        columns["done"] = terminated | truncated
        return self._observe().update({key: torch.from_numpy(column[:, None]) for key, column in columns.items()})

    def _observe(self) -> TensorDictBase:
        views, infos = self._solo.observe()
        arrays = {"observation": views, "action_mask": infos["action_mask"].view(np.bool_), "seat": infos["seat"]}
        seen = TensorDict({key: torch.from_numpy(array) for key, array in arrays.items()}, self.batch_size, self.device)
        legal = seen["action_mask"]
        self.action_spec.update_mask(legal | ~legal.any(1, keepdim=True))  # TorchRL cannot sample from an empty mask.
        return seen
