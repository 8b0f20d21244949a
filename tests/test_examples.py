"""The scripts in examples/ learn. Only a brief run of the single-file PPO is in the default suite."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import petri

EXAMPLES = Path(__file__).parent.parent / "examples"


def intervals(printed):
    found = re.findall(
        r"^(\w+): \S+ against careful in \d+ games \(95% interval (\S+) to (\S+)\)$", printed, re.MULTILINE
    )
    return {when: (float(low), float(high)) for when, low, high in found}


@pytest.fixture(scope="module")
def ppo():
    return runpy.run_path(str(EXAMPLES / "self_play_ppo.py"))


def test_a_brief_self_play_ppo_beats_its_untrained_start(ppo, capsys):
    ppo["main"](steps=50_000, games=200)
    scores = intervals(capsys.readouterr().out)
    assert scores["trained"][0] > scores["untrained"][1]


@pytest.mark.parametrize(
    ("game", "options"), [("fungal", {"variant": "tiny"}), ("penicillin", {"variant": "small", "players": 3})]
)
def test_self_play_returns_follow_each_seat_also_when_another_ends_the_game(ppo, game, options, monkeypatch):
    """Undiscounted, a move's return is its seat's result, whatever the critic says."""
    for name, value in {"GAMMA": 1.0, "LAMBDA": 1.0, "HORIZON": 150}.items():
        monkeypatch.setitem(ppo["collect"].__wrapped__.__globals__, name, value)
    torch.manual_seed(0)
    batch, twin = (petri.make_batch(game, 8, seed=0, **options) for _ in range(2))
    network = ppo["Network"](batch)
    observation, mask, mover, action, _, advantage, returns = ppo["collect"](network, batch, batch.reset())[1]
    own_return = advantage + network(observation, mask, mover)[1].gather(1, mover[:, None])[:, 0].detach()

    twin.reset()
    rows, paid_by_others = [[] for _ in range(8)], set()
    for turn, actions in enumerate(action.view(-1, 8)):
        step = twin.step(actions.numpy())
        for slot in range(8):
            rows[slot].append(8 * turn + slot)
            if step.terminated[slot] or step.truncated[slot]:
                result, seats = torch.from_numpy(step.rewards[slot]), mover[rows[slot]]
                assert torch.allclose(own_return[rows[slot]], result[seats], atol=1e-4)
                assert torch.allclose(returns[rows[slot]], result, atol=1e-4)
                paid_by_others |= {seat for seat in seats.tolist() if result[seat] and seat != seats[-1]}
                rows[slot] = []
    assert paid_by_others == set(range(batch.game.players))


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("script", "needs"),
    [("self_play", ["torch"]), ("torchrl", ["torchrl"]), ("tianshou", ["tianshou"]), ("rllib", ["ray", "tree"])],
    ids=["self_play", "torchrl", "tianshou", "rllib"],
)
def test_an_example_runs_as_written_and_learns(script, needs, tmp_path):
    for module in needs:
        pytest.importorskip(module)
    command, home = [sys.executable, EXAMPLES / f"{script}_ppo.py"], {"HOME": str(tmp_path)}
    ran = subprocess.run(command, cwd=tmp_path, env=os.environ | home, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    print(ran.stdout)
    scores = intervals(ran.stdout)
    assert scores["trained"][0] > max(0.75, scores["untrained"][1])
