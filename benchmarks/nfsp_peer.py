"""Petri's NFSP beside OpenSpiel's own, on Fungal Feud `tiny`, after as many games. OpenSpiel's needs `dm-tree`.

    python benchmarks/nfsp_peer.py [STEPS]

OpenSpiel's has the settings of its example for Leduc poker but, with so few games, Adam and a quicker schedule. It
reads the information state through the adapter, and OpenSpiel measures it. Petri's is `fungal-tiny-nfsp`, set to learn
from as many samples for each step: two.
"""

import sys
from typing import Any

import numpy as np
import pyspiel
import torch
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms import exploitability as spiel_exploitability
from open_spiel.python.pytorch import nfsp

import petri.adapters.open_spiel  # noqa: F401
from petri.exact.exploitability import exploitability
from petri_training import load_config
from petri_training.run.trainer import Trainer

AS_OFTEN = {"num_envs": 128, "rollout_steps": 8, "updates": 16, "minibatch": 128, "lr": 5e-3, "target_rate": 1}


def ours(steps: int, max_turns: int, **overrides: Any) -> tuple[int, float]:
    """The games that were begun, and the NashConv."""
    keys = {"steps": steps, "parameters.max_turns": max_turns}
    trainer = Trainer(load_config("fungal-tiny-nfsp", AS_OFTEN | keys | overrides))
    collector, seeds = trainer.algorithm.collector, set()
    collect = collector.collect

    def counting() -> Any:
        rollout = collect()
        seeds.update(episode.seed for episode in rollout.episodes)
        return rollout

    collector.collect = counting
    while trainer.steps < steps:
        trainer.iterate()
    return len(seeds), exploitability(trainer.context.game, trainer.agent()).nash_conv


class Average(policy.Policy):
    def __init__(self, game: Any, agents: list[Any]) -> None:
        super().__init__(game, [0, 1])
        self.agents, self.known = agents, {}

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        if (key := state.information_state_string()) not in self.known:
            agent, seat, legal = self.agents[state.current_player()], state.current_player(), state.legal_actions()
            seen = {"info_state": {seat: state.information_state_tensor()}, "legal_actions": {seat: legal}}
            with agent.temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
                odds = agent.step(rl_environment.TimeStep(seen, None, None, None), is_evaluation=True).probs
            self.known[key] = {action: float(odds[action]) for action in legal}
        return self.known[key]


def theirs(games: int, max_turns: int) -> float:
    game = pyspiel.load_game(f"petri_fungal(variant=tiny,max_turns={max_turns})")
    env = rl_environment.Environment(game)
    env.seed(0)
    np.random.seed(0)
    sizes = env.observation_spec()["info_state"][0], game.num_distinct_actions(), [128], 2_000_000, 0.1
    settings = {"replay_buffer_capacity": 200_000, "optimizer_str": "adam", "update_target_network_every": 1000}
    settings |= {"rl_learning_rate": 3e-3, "sl_learning_rate": 3e-3}
    settings |= {"epsilon_start": 0.06, "epsilon_end": 0.001, "epsilon_decay_duration": games}
    agents = [nfsp.NFSP(seat, *sizes, seed=10 * seat, **settings) for seat in range(2)]
    for _ in range(games):
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.current_player()].step(step).action])
        for agent in agents:
            agent.step(step)
    return spiel_exploitability.nash_conv(game, Average(game, agents))


def main(steps: int = 300_000, max_turns: int = 6) -> None:
    torch.set_num_threads(1)
    games, figure = ours(steps, max_turns)
    print(f"Petri: NashConv {figure:.3f} after {games:,} games", flush=True)
    print(f"OpenSpiel: NashConv {theirs(games, max_turns):.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
