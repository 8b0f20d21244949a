"""Samples a second of Petri's PPO and of Stable-Baselines3's MaskablePPO, with one network and one schedule.

    python benchmarks/ppo_speed.py

Both learn Fungal Feud `standard` against `careful`, from the planes, and take turns on the same two cores:
Petri with two workers, and MaskablePPO with two of torch's threads.
MaskablePPO gets Petri's native `VecEnv`, so the trainers differ and the games do not. A sample is one move
of the learner, collected and trained on.
"""

import contextlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from petri.adapters.sb3 import PetriVecEnv
from petri_training import load_config
from petri_training.networks.mlp import Mlp
from petri_training.run.workers import trainer_for

GAMES, MOVES, MINIBATCH, WIDTH = 512, 32, 1024, 64


class Trunk(BaseFeaturesExtractor):
    """The layers that Petri's `mlp` has below its two heads."""

    def __init__(self, observation_space: gymnasium.spaces.Box) -> None:
        super().__init__(observation_space, WIDTH)
        self.mlp = Mlp(observation_space, 1, WIDTH)
        del self.mlp.logits, self.mlp.value

    def forward(self, observation: torch.Tensor) -> Any:
        return self.mlp.hidden(observation)


def stable_baselines(epochs: int) -> Callable[[], float]:
    envs = PetriVecEnv("fungal", GAMES, opponent="careful")
    network = {"features_extractor_class": Trunk, "net_arch": []}
    model = MaskablePPO("MlpPolicy", envs, n_steps=MOVES, batch_size=MINIBATCH, n_epochs=epochs, policy_kwargs=network)

    def iterate() -> float:
        model.learn(GAMES * MOVES, reset_num_timesteps=False)
        return GAMES * MOVES

    return iterate


@contextlib.contextmanager
def petri_ppo(epochs: int, workers: int = 2) -> Iterator[Callable[[], float]]:
    """The workers share the games and each minibatch. Each makes about as many samples as the first."""
    settings = {"num_envs": GAMES // workers, "rollout_steps": 2 * MOVES, "minibatch": MINIBATCH // workers}
    keys = {"steps": 10**9, "workers": workers, "epochs": epochs, "network": {"name": "mlp", "width": WIDTH}}
    league = {"self_play": 0, "past": 0, "opponents": ["careful"]}
    with trainer_for(load_config("fungal-ppo", settings | keys | {"league": league}), trust=False) as trainer:
        yield lambda: workers * trainer.iterate()["samples"]


def main(repeats: int = 5) -> None:
    for epochs in (1, 4):
        with petri_ppo(epochs) as ours:
            trainers = {"Petri": (ours, 1), "MaskablePPO": (stable_baselines(epochs), 2)}
            rates: dict[str, list[float]] = {name: [] for name in trainers}
            for _ in range(1 + repeats):
                for name, (iterate, threads) in trainers.items():
                    torch.set_num_threads(threads)
                    started = time.perf_counter()
                    rates[name].append(iterate() / (time.perf_counter() - started))
        own, theirs = (statistics.median(taken[1:]) for taken in rates.values())
        print(f"epochs {epochs}: Petri {own:,.0f} samples/s, MaskablePPO {theirs:,.0f}, ratio {own / theirs:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
