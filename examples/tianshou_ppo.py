"""Tianshou's PPO learns Fungal Feud against `careful`. It needs the `tianshou` extra."""

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.trainer import OnPolicyTrainerParams
from torch import nn

import petri
from petri import play_match
from petri.adapters.tianshou import Actor, Critic, PetriEnv, PetriVectorEnv

GAME, VARIANT = "fungal", "small"


class Network(nn.Module):
    def __init__(self, high: np.ndarray, outputs: int) -> None:
        super().__init__()
        self.register_buffer("scale", 1 / torch.tensor(high).flatten())
        self.layers = nn.Sequential(nn.Linear(high.size, 128), nn.ReLU(), nn.Linear(128, outputs))

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return self.layers(planes.flatten(-3) * self.scale)


class Player:
    """The actor as a Petri agent."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor

    @torch.no_grad()
    def act(self, env: petri.Env) -> int:
        seen = env.observe(env.agent_selection)
        logits, _ = self.actor({"obs": seen["observation"], "mask": seen["action_mask"] == 1})
        return int(logits.softmax(0).multinomial(1))


def score(player: Player, games: int) -> str:
    game = petri.make(GAME, variant=VARIANT).game
    own = play_match(game, [petri.load_agent(player), petri.load_agent("careful")], games).summary()["agents"][0]
    low, high = own["interval"]
    return f"{own['score']:.3f} against careful in {games} games (95% interval {low:.3f} to {high:.3f})"


def main(steps: int = 61_440, games: int = 400) -> None:
    torch.manual_seed(0)
    np.random.seed(0)  # Tianshou shuffles with this.
    envs = PetriVectorEnv(GAME, 64, variant=VARIANT, opponent="careful", illegal_action="raise")
    envs.seed(0)
    env = PetriEnv(GAME, variant=VARIANT)
    high = env.observation_space["obs"].high
    actor = Actor(Network(high, env.action_space.n))
    algorithm = PPO(
        policy=DiscreteActorPolicy(actor=actor, action_space=env.action_space),
        critic=Critic(Network(high, 1)),
        optim=AdamOptimizerFactory(lr=2e-3),
        gamma=0.96,
        gae_lambda=0.9,
    )
    schedule = OnPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, VectorReplayBuffer(2048, len(envs))),
        max_epochs=1,
        epoch_num_steps=steps,
        collection_step_num_env_steps=2048,
        update_step_num_repetitions=3,
        batch_size=512,
        verbose=False,
        show_progress=False,
    )
    print("untrained:", score(Player(actor), games), flush=True)
    algorithm.run_training(schedule)
    print("trained:", score(Player(actor), games))


if __name__ == "__main__":
    main()
