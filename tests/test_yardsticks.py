"""Every published figure is measured against `careful`, `heuristic`, `mcts:N` and `planner:N`, so their moves stay.

A better agent gets a new name. `python -P tests/test_yardsticks.py` prints the recording, for adding a case.
"""

from pathlib import Path

import pytest

import petri

RECORDING = Path(__file__).with_name("yardsticks.txt")
CASES = [
    *(
        (f"fungal {variant}", agent)
        for variant in ("standard", "small")
        for agent in ("careful", "heuristic", "mcts:400")
    ),
    *((f"penicillin {variant}", agent) for variant in ("standard", "small") for agent in ("careful", "heuristic")),
    ("penicillin standard", "mcts:25"),
    ("penicillin small", "mcts:400"),
    *((f"penicillin {variant}", "planner:100") for variant in ("standard", "small", "four", "teams")),
]


def record(table, name):
    game, variant = table.split()
    env, agent, actions = petri.make(game, variant=variant), petri.load_agent(name, seed=0), []
    env.reset(seed=0)
    while not any(env.last(observe=False)[2:4]):
        actions.append(agent.act(env))
        env.step(actions[-1])
    return f"{table}, {name}: {' '.join(map(str, actions))}"


@pytest.mark.parametrize(("table", "name"), CASES)
def test_a_yardstick_plays_its_recorded_game(table, name):
    assert record(table, name) in RECORDING.read_text().splitlines()


if __name__ == "__main__":
    for case in CASES:
        print(record(*case))
