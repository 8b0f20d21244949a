"""Moves a CPU second in a match of one network against itself: built in, and as each kind of user's agent.

python benchmarks/user_agent_speed.py [GAMES [REPEATS]]

The network is an untrained `mlp`, on one thread. Each ratio is the median of back-to-back rounds. The exit status
is 1 if a batched agent has less than half the speed of the built-in one.
"""

import statistics
import sys
import time
from typing import Any

import torch

import petri
from petri.compiled.record import Array
from petri_training.agents.network import NetworkAgent
from petri_training.config import Network
from petri_training.networks.mlp import Mlp
from petri_training.networks.policy import Policy

TARGET = 0.5


class Player:
    def __init__(self, network: torch.nn.Module) -> None:
        self.network = network

    @torch.no_grad()
    def logits(self, observation: Array, action_mask: Array) -> torch.Tensor:
        logits: torch.Tensor = self.network(torch.from_numpy(observation).float())[0]
        return logits.masked_fill_(torch.from_numpy(action_mask) == 0, -torch.inf)


class Stating(Player):
    def probabilities(self, observation: Array, action_mask: Array) -> torch.Tensor:
        return self.logits(observation, action_mask).softmax(1)


class Batched(Player):
    def act_batch(self, observation: Array, action_mask: Array, rng: Any) -> torch.Tensor:
        below = self.logits(observation, action_mask).softmax(1).cumsum(1)
        return torch.searchsorted(below, torch.from_numpy(rng.random((len(rng), 1))).float() * below[:, -1:])[:, 0]


class OneAtATime(Player):
    def act(self, env: petri.Env) -> int:
        seen = env.observe(env.agent_selection)
        return int(self.logits(seen["observation"][None], seen["action_mask"][None]).softmax(1).multinomial(1))


def rate(game: petri.Game, agent: petri.Agent, games: int, seed: int) -> float:
    started = time.process_time()
    match = petri.play_match(game, [agent] * game.players, games, seed)
    return sum(len(played.actions) for played in match.games) / (time.process_time() - started)


def compare(game: petri.Game, games: int, repeats: int) -> dict[str, tuple[float, float]]:
    """Each kind's moves a second, and its ratio to the built-in agent."""
    policy = Policy(Network(name="mlp"), game).eval()
    network = next(module for module in policy.modules() if isinstance(module, Mlp))
    kinds = {
        "built in": (NetworkAgent("built in", policy, [game]), games),
        "probabilities": (petri.load_agent(Stating(network)), games),
        "act_batch": (petri.load_agent(Batched(network)), games),
        "act": (petri.load_agent(OneAtATime(network)), max(2, games // 50)),
    }
    rounds = [{kind: rate(game, *each, seed) for kind, each in kinds.items()} for seed in range(1 + repeats)][1:]
    return {
        kind: (
            statistics.median(rates[kind] for rates in rounds),
            statistics.median(rates[kind] / rates["built in"] for rates in rounds),
        )
        for kind in kinds
    }


def main(games: int = 500, repeats: int = 3) -> int:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    lowest = 1.0
    for name in ("fungal", "penicillin"):
        for variant in ("small", "standard"):
            for kind, (moves, ratio) in compare(petri.make_game(name, variant=variant), games, repeats).items():
                print(f"{name} {variant}, {kind}: {moves:,.0f} moves/s, ratio {ratio:.2f}", flush=True)
                lowest = lowest if kind == "act" else min(lowest, ratio)
    print(f"lowest ratio of a batched agent: {lowest:.2f}; the target is {TARGET}")
    return int(lowest < TARGET)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
