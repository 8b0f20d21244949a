"""The scripts in examples/ learn. Only a brief run of the single-file PPO is in the default suite."""

import contextlib
import os
import re
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import petri
import petri_training
from tests.commands import command
from tests.labs import lab_file
from tests.training import runs

EXAMPLES = Path(__file__).parent.parent / "examples"


def intervals(printed):
    found = re.findall(
        r"^(\w+): \S+ against careful in \d+ games \(95% interval (\S+) to (\S+)\)$", printed, re.MULTILINE
    )
    return {when: (float(low), float(high)) for when, low, high in found}


@pytest.fixture(scope="module")
def ppo():
    return runpy.run_path(str(EXAMPLES / "self_play_ppo.py"))


@pytest.mark.heavy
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
    network, actions, play = batch.game.network(width=8), [], batch.step
    monkeypatch.setattr(batch, "step", lambda chosen: actions.append(chosen) or play(chosen))
    observation, mask, action, _, advantage, returns = ppo["collect"](network, batch, batch.reset())[1]
    assert torch.allclose(returns, advantage + network(observation, mask)[1], atol=1e-4)

    step, results, paid_by_others = twin.reset(), {}, set()
    moves = [[] for _ in range(8)]
    for turn, chosen in enumerate(actions):
        movers, step = step.player.tolist(), twin.step(chosen)
        for slot in range(8):
            moves[slot].append((turn, movers[slot]))
            if step.terminated[slot] or step.truncated[slot]:
                results |= {(when, slot): step.rewards[slot, seat] for when, seat in moves[slot]}
                paid_by_others |= {seat for _, seat in moves[slot] if step.rewards[slot, seat] and seat != movers[slot]}
                moves[slot] = []
    # In a game that goes on, each seat's last move has no return yet.
    waiting = {(when, slot) for slot in range(8) for when in {seat: when for when, seat in moves[slot]}.values()}
    kept = [(turn, slot) for turn in range(len(actions)) for slot in range(8) if (turn, slot) not in waiting]
    assert action.tolist() == [actions[turn][slot] for turn, slot in kept]
    found = dict(zip(kept, returns.tolist(), strict=True))
    assert {move: found[move] for move in results} == pytest.approx(results, abs=1e-4)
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
    words, home = [sys.executable, EXAMPLES / f"{script}_ppo.py"], {"HOME": str(tmp_path)}
    ran = subprocess.run(words, cwd=tmp_path, env=os.environ | home, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    print(ran.stdout)
    scores = intervals(ran.stdout)
    assert scores["trained"][0] > max(0.75, scores["untrained"][1])


@pytest.mark.parametrize(
    ("name", "variant", "metric"),
    [
        ("auxiliary_loss", "small", "score_loss"),
        ("augmentation", "small", "symmetry_loss"),
        ("curriculum", "generated", "hardest_result"),
        ("spo", "small", "loss"),
    ],
)
def test_a_short_method_runs_through_a_study(name, variant, metric, tmp_path):
    source = (EXAMPLES / f"{name}.py").read_text("utf-8")
    assert len(source.splitlines()) < (100 if name == "spo" else 60)
    assert not re.findall(r"^(?:from|import) (?:petri\w*\.|fungal_env|penicillin_env).*", source, re.MULTILINE)
    assert set(re.findall(r"\bpt\.(\w+)", source)) <= set(petri_training.__all__)
    lab = lab_file(tmp_path, variant=variant)
    words = "--benchmark", lab, "--seeds", 1, "--attacks", 0, "--workers", 1, "--out", tmp_path / "out"
    ran = command("study", EXAMPLES / f"{name}.yaml", "num_envs=16", "rollout_steps=8", *words)
    assert ran.status == 0, ran.err
    (result,) = petri_training.resume_study(tmp_path / "out", trust=True, quiet=True)
    assert result["checked"], result["violations"]
    assert metric in next(tmp_path.glob("out/runs/*/metrics.csv")).read_text()


def test_the_curriculum_replays_what_it_loses_and_resumes_exactly(tmp_path, monkeypatch):
    config = {"algorithm": "examples.curriculum:HardestBoards", "variant": "generated", "steps": 8 * runs.ROLLOUT}
    config |= {"parameters": {"max_turns": 30}, "league": {"self_play": 0, "opponents": ["heuristic"]}}
    method = runs.algorithm(**config)
    while method.steps < config["steps"]:
        method.iterate()
    lost = method.results < 0
    assert 0 < lost.mean() < 0.05 < lost[method.choose_boards(method.context.game, 1000)].mean()

    whole = runs.train(tmp_path / "whole", **config)
    runs.at_rollout(monkeypatch, 6, lambda _: signal.raise_signal(signal.SIGINT))
    with contextlib.suppress(KeyboardInterrupt):
        runs.train(tmp_path / "parts", **config)
    assert runs.weights(tmp_path / "parts") != runs.weights(whole)
    petri_training.resume(tmp_path / "parts", trust=True, show_progress=False)
    assert runs.weights(tmp_path / "parts") == runs.weights(whole)
