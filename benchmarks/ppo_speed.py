"""Samples a second of Petri's PPO and of Stable-Baselines3's MaskablePPO, with one network and one schedule.

    python benchmarks/ppo_speed.py

Both learn Fungal Feud `standard` against `careful`, from the planes, and take turns on the same two cores.
MaskablePPO gets Petri's native `VecEnv`, so the trainers differ and the games do not. A sample is one move
of the learner, collected and trained on.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from petri.adapters.sb3 import PetriVecEnv
from petri_training import load_config
from petri_training.networks.mlp import Mlp
from petri_training.run.trainer import Trainer

GAMES, MOVES, MINIBATCH, WIDTH = 256, 32, 512, 64


class Trunk(BaseFeaturesExtractor):
    """The layers that Petri's `mlp` has below its two heads."""

    def __init__(self, observation_space: gymnasium.spaces.Box) -> None:
        super().__init__(observation_space, WIDTH)
        mlp = Mlp(observation_space, 1, WIDTH)
        self.scale, self.trunk = mlp.scale, mlp.trunk

    def forward(self, observation: torch.Tensor) -> Any:
        return self.trunk(observation.flatten(1) * self.scale)


def stable_baselines(epochs: int) -> Callable[[], float]:
    envs = PetriVecEnv("fungal", GAMES, opponent="careful")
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
