"""Samples a second of Petri's PPO and of Stable-Baselines3's MaskablePPO, with one network and one schedule.

    python benchmarks/ppo_speed.py

Both learn Fungal Feud `standard` against `careful`, from the planes, and take turns on the same two cores.
A sample is one move of the learner, collected and trained on.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv

import petri
from petri.record import Array
from petri.registry import make_game
from petri_training.config import load_config
from petri_training.networks import Mlp
from petri_training.trainer import Trainer

GAMES, MOVES, MINIBATCH, WIDTH = 256, 32, 512, 64
GAME = make_game("fungal")


class AgainstCareful(gymnasium.Env[Array, int]):
    """Purple's seat, as Stable-Baselines3 expects it."""

    def __init__(self) -> None:
        self.env, self.opponent = petri.Env(GAME), petri.load_agent("careful", 0)
        self.observation_space, self.action_space = self.env.view.space(), self.env.action_space("player_0")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        self.env.reset(seed)
        self.seen = self.env.observe("player_0")
        return self.seen["observation"], {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        env = self.env
        env.step(action)
        if not env.terminations["player_0"] and not env.truncations["player_0"]:
            env.step(self.opponent.act(env))
        self.seen = env.observe("player_0")
        return (
            self.seen["observation"],
            env.rewards["player_0"],
            env.terminations["player_0"],
            env.truncations["player_0"],
            {},
        )

    def action_masks(self) -> Array:
        return self.seen["action_mask"].view(np.bool_)


class Trunk(BaseFeaturesExtractor):
    """The layers that Petri's `mlp` has below its two heads."""

    def __init__(self, observation_space: gymnasium.spaces.Box) -> None:
        super().__init__(observation_space, WIDTH)
        mlp = Mlp(observation_space, 1, WIDTH)
        self.scale, self.trunk = mlp.scale, mlp.trunk

    def forward(self, observation: torch.Tensor) -> Any:
        return self.trunk(observation.flatten(1) * self.scale)


def stable_baselines(epochs: int) -> Callable[[], float]:
    envs = DummyVecEnv([AgainstCareful] * GAMES)
    network = {"features_extractor_class": Trunk, "net_arch": []}
    model = MaskablePPO("MlpPolicy", envs, n_steps=MOVES, batch_size=MINIBATCH, n_epochs=epochs, policy_kwargs=network)

    def iterate() -> float:
        model.learn(GAMES * MOVES, reset_num_timesteps=False)
        return GAMES * MOVES

    return iterate


def petri_ppo(epochs: int) -> Callable[[], float]:
    settings = {"steps": 10**9, "num_envs": GAMES, "rollout_steps": 2 * MOVES, "minibatch": MINIBATCH, "epochs": epochs}
    league = {"self_play": 0, "past": 0, "opponents": ["careful"]}
    trainer = Trainer(
        load_config("fungal-ppo", settings | {"league": league, "network": {"name": "mlp", "width": WIDTH}})
    )
    return lambda: trainer.iterate()["samples"]


def main(repeats: int = 5) -> None:
    torch.set_num_threads(2)
    for epochs in (1, 4):
        trainers = {"Petri": petri_ppo(epochs), "MaskablePPO": stable_baselines(epochs)}
        rates: dict[str, list[float]] = {name: [] for name in trainers}
        for _ in range(1 + repeats):
            for name, iterate in trainers.items():
                started = time.perf_counter()
                rates[name].append(iterate() / (time.perf_counter() - started))
        ours, theirs = (statistics.median(taken[1:]) for taken in rates.values())
        print(f"epochs {epochs}: Petri {ours:,.0f} samples/s, MaskablePPO {theirs:,.0f}, ratio {ours / theirs:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
