import json
import re
import shutil
import signal
import subprocess
import sys

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import petri
from petri import InvalidInputError
from petri.core.registry import make_game
from petri.errors import StorageError
from petri.evaluation.match import play_match
from petri.evaluation.replay import Replay
from petri.files.storage import write_yaml
from petri.testing.playing import advance, legal, started
from petri_training import checkpoint, load_config
from petri_training.algorithms.optimisation import DivergedError
from petri_training.algorithms.registry import resolve_config
from petri_training.run import loop as run
from tests.commands import command
from tests.training.runs import (
    PENICILLIN,
    ROLLOUT,
    SHEET,
    Linear,
    at_rollout,
    contents,
    last,
    metrics,
    settings,
    small,
    timeless,
    train,
    weights,
)

LINEAR = "tests.training.runs:Linear"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run that no test may change."""
    return train(tmp_path_factory.mktemp("finished"))


@pytest.fixture
def copied(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


# The folder


def test_a_run_writes_its_config_metrics_and_checkpoints(finished):
    config, rows = load_config(finished / "config.yaml"), metrics(finished)
    assert config == resolve_config(small())
    assert config.parameters == make_game("fungal", variant="tiny").parameters()
    assert json.loads((finished / "run.json").read_text())["packages"]["torch"] in torch.__version__
    assert [int(row["steps"]) for row in rows] == [ROLLOUT, 2 * ROLLOUT, 3 * ROLLOUT, 4 * ROLLOUT]
    assert [bool(row["score/careful"]) for row in rows] == [False, True, False, True]
    assert all(rows[-1].values())
    events = EventAccumulator(str(finished / "tensorboard")).Reload()
    for name in ("loss", "kl", "score/careful"):
        logged = {int(row["steps"]): float(row[name]) for row in rows if row[name]}
        assert {event.step: event.value for event in events.Scalars(name)} == pytest.approx(logged)
    assert checkpoint.read(last(finished))[0].steps == 4 * ROLLOUT
    assert checkpoint.read(finished)[0].steps in (2 * ROLLOUT, 4 * ROLLOUT)


def test_an_evaluation_leaves_two_replays_of_each_match(finished, tmp_path):
    train(tmp_path, steps=ROLLOUT, evaluation={"games": 2, "opponents": ["mcts:2", f"{finished}/../{finished.name}"]})
    step, scores = tmp_path / "replays" / f"step-{ROLLOUT}", list(metrics(tmp_path)[-1].values())[-2:]
    assert (step / "1-mcts-2").is_dir()
    for match, score in zip(sorted(step.iterdir()), scores, strict=True):
        replays = [Replay.load(path) for path in sorted(match.iterdir())]
        assert [replay.players.index("learner") for replay in replays] == [0, 1]
        rewards = [replay.game.results(replay.states())[0][0, seat] for seat, replay in enumerate(replays)]
        assert (sum(rewards) + 2) / 4 == float(score)
    assert len([*finished.glob("replays/*/1-careful/*.json")]) == 4


def test_the_best_checkpoint_outlasts_worse_weights(tmp_path, monkeypatch):
    scores = iter([0.2, 0.9, 0.3, 0.4, 0.7])  # The last is from fresh games, after the run.
    monkeypatch.setattr(petri.evaluation.match.Match, "score", lambda _: next(scores))
    result = run.train(small(evaluation={"every": ROLLOUT}), tmp_path, show_progress=False)
    assert (checkpoint.read(tmp_path)[0].steps, result.scores) == (2 * ROLLOUT, {"score/careful": 0.7})


def test_a_run_is_never_overwritten(copied):
    before = contents(copied)
    with pytest.raises(InvalidInputError, match="never overwritten"):
        train(copied, seed=1)
    assert contents(copied) == before


def test_the_same_line_begins_a_run_resumes_it_and_then_only_reports(finished, tmp_path, monkeypatch):
    write_yaml(tmp_path / "mine.yaml", settings())
    words = "train", tmp_path / "mine.yaml", "--out", tmp_path / "run"
    at_rollout(monkeypatch, 1, lambda _: signal.raise_signal(signal.SIGTERM))
    assert command(*words).status == 130
    ended, before = command(*words), contents(tmp_path / "run" / "checkpoints")
    assert (ended.status, weights(tmp_path / "run"), timeless(tmp_path / "run")) == (
        0,
        weights(finished),
        timeless(finished),
    )
    assert (command(*words).out, contents(tmp_path / "run" / "checkpoints")) == (ended.out, before)


def test_edited_code_is_not_taken_for_the_run_that_a_folder_holds(tmp_path, monkeypatch):
    train(tmp_path, network={"name": LINEAR})
    monkeypatch.setattr(
        Linear.forward, "__code__", (lambda self, x: (self.layer(x.flatten(1))[:, 1:], x.flatten(1)[:, 0])).__code__
    )
    with pytest.raises(InvalidInputError, match=f"{LINEAR} has changed"):
        train(tmp_path, network={"name": LINEAR})
    assert run.resume(tmp_path, trust=True, show_progress=False).finished


def test_two_processes_cannot_share_a_folder(tmp_path, finished):
    hold = "import sys, pathlib, petri.files.storage as s\n"
    hold += "with s.claim_folder(pathlib.Path(sys.argv[1]), new=True): input('!')"
    with subprocess.Popen(
        [sys.executable, "-c", hold, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        assert other.stdout.read(1) == b"!"
        with pytest.raises(StorageError, match="another process"):
            train(tmp_path)
        shutil.copy(finished / "config.yaml", tmp_path)
        with pytest.raises(StorageError, match="another process"):
            run.resume(tmp_path)
        other.kill()
    assert run.resume(tmp_path, show_progress=False).finished
    assert weights(tmp_path) == weights(finished)


@pytest.mark.parametrize("share", [0, 0.01, 0.99])
def test_a_cut_off_checkpoint_is_refused(copied, share):
    whole = last(copied).read_bytes()
    last(copied).write_bytes(whole[: int(share * len(whole))])
    before = contents(copied)
    for read in (lambda: petri.load_agent(last(copied)), lambda: run.resume(copied)):
        with pytest.raises(InvalidInputError, match=r"last\.safetensors is cut off"):
            read()
    assert contents(copied) == before


# Learning


def test_only_the_seed_decides_the_weights(finished, tmp_path):
    assert weights(train(tmp_path / "same")) == weights(finished) != weights(train(tmp_path / "other", seed=1))


KINDS = {
    "plain": {},
    "stack, two setups": {"network": {"stack": 3}, "league": {"setups": [{}, {"tiles": 5}]}},
    "per seat, central critic": {"network": {"per_seat": True, "central_critic": True}},
    "opponent that remembers": {"league": {"self_play": 0, "snapshot_every": 1}, "network": {"stack": 2}},
    "mlp": {"network": {"name": "mlp", "stack": 2}},
    "alphazero": {"algorithm": "alphazero", "search": {"simulations": 3}, "network": {"stack": 2}},
    "three players": PENICILLIN | {"parameters": SHEET | {"players": 3}, "network": {"per_seat": True}},
    "penicillin alphazero": PENICILLIN | {"algorithm": "alphazero", "search": {"simulations": 2}},
    "mlp on spots": PENICILLIN | {"network": {"name": "mlp", "observation": "spots", "central_critic": True}},
    "mmd": {"algorithm": "mmd", "magnet": "average", "magnet_every": 300},
    "klent": {"algorithm": "klent", "network": {"name": "observation"}},
    "nfsp": {"algorithm": "nfsp", "updates": 2, "reservoir_capacity": 20, "network": {"name": "observation"}},
    "psro": {"algorithm": "psro", "steps": 10 * ROLLOUT, "oracle_steps": 100, "payoff_games": 6},
    "psro, three players": PENICILLIN
    | {"algorithm": "psro", "steps": 12 * ROLLOUT, "parameters": SHEET | {"players": 3}}
    | {"oracle_steps": 3 * ROLLOUT // 2, "payoff_games": 3, "warm_start": True},
    "sb3": {"algorithm": "sb3", "steps": 8 * ROLLOUT},
    "sb3 on spots, three players": PENICILLIN
    | {
        "algorithm": "sb3",
        "steps": 10 * ROLLOUT,
        "parameters": SHEET | {"players": 3},
        "network": {"observation": "spots"},
    },
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_stopped_run_resumes_to_the_weights_of_an_unbroken_one(kind, tmp_path, monkeypatch):
    unbroken, handler = train(tmp_path / "unbroken", **KINDS[kind]), signal.getsignal(signal.SIGINT)
    at_rollout(monkeypatch, 2, lambda _: signal.raise_signal(signal.SIGINT))
    stopped = run.train(small(**KINDS[kind]), tmp_path / "stopped", show_progress=False)
    assert (stopped.finished, signal.getsignal(signal.SIGINT)) == (False, handler)
    assert stopped.steps == int(metrics(unbroken)[1]["steps"])
    assert weights(stopped.folder) != weights(unbroken)

    assert run.resume(stopped.folder, show_progress=False).finished
    assert weights(stopped.folder) == weights(unbroken)
    assert timeless(stopped.folder) == timeless(unbroken)
    env = advance(started(small(**KINDS[kind]).games()[0]), 1)
    for options in ("", "+search:2"):
        assert petri.load_agent(f"{stopped.folder}{options}", 0).act(env) in legal(env)


def test_nan_stops_a_run_which_can_go_on_from_its_last_good_weights(finished, tmp_path, monkeypatch):
    at_rollout(monkeypatch, 4, lambda trainer: torch.nn.init.constant_(next(trainer.policy.parameters()), torch.nan))
    with pytest.raises(DivergedError, match=r"NaN .* lower lr.*last\.safetensors"):
        train(tmp_path)
    assert (checkpoint.read_policy(last(tmp_path), trust=False)[0].steps, len(metrics(tmp_path))) == (2 * ROLLOUT, 3)
    run.resume(tmp_path, show_progress=False)
    assert (weights(tmp_path), timeless(tmp_path)) == (weights(finished), timeless(finished))


def test_a_run_can_start_from_a_checkpoint(finished, tmp_path):
    folder = train(tmp_path / "on", start_from=str(last(finished)), lr=1e-12, steps=1, seed=1)
    torch.testing.assert_close(
        *(checkpoint.read_policy(last(it), trust=False)[1].state_dict() for it in (folder, finished))
    )
    with pytest.raises(InvalidInputError, match="has another network"):
        train(tmp_path / "wider", start_from=str(finished), network={"width": 9})


def test_a_run_can_start_from_a_shipped_agent(tmp_path):
    shipped = checkpoint.read_policy(checkpoint.SHIPPED_FOLDER / "v1" / "fungal-small.safetensors", trust=False)
    network = shipped[0].network.model_dump()
    train(tmp_path, variant="small", start_from="best-v1", network=network, lr=1e-12, steps=1)
    torch.testing.assert_close(checkpoint.read_policy(tmp_path, trust=False)[1].state_dict(), shipped[1].state_dict())


def test_a_users_network_trains_and_needs_trust_to_load(tmp_path):
    folder, env = train(tmp_path, network={"name": LINEAR, "stack": 2}), started("fungal", variant="tiny")
    assert set(weights(folder)) == {"networks.0.network.layer.weight", "networks.0.network.layer.bias"}
    for load in (petri.load_agent, run.resume):
        with pytest.raises(InvalidInputError, match=f"{LINEAR}.*--trust"):
            load(folder)
    assert petri.load_agent(folder, trust=True).act(env) in legal(env)
    assert run.resume(folder, trust=True, show_progress=False).finished


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"device": "cuda"}, "no CUDA device"),
        ({"league": {"opponents": ["carefull"]}}, "did you mean 'careful'"),
        ({"evaluation": {"opponents": ["mcts:0"]}}, "simulations"),
        ({"league": {"setups": [{}, {"variant": "small"}]}}, "differ in their observations or actions"),
        ({"start_from": "absent.safetensors"}, "no checkpoint at"),
        ({"network": {"observation": "spots"}}, "unknown observation"),
        ({"network": {"name": LINEAR, "options": {"width": 1}}}, "unexpected keyword argument 'width'"),
        ({"network": {"name": LINEAR, "options": {"extra": 1}}}, r"must return logits of shape \(\d+, 29\)"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_it_writes(changes, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InvalidInputError, match=cause):
        train(tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


# Trained agents


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("penicillin", {}, "trained for fungal, so it cannot play penicillin"),
        ("fungal", {"variant": "small"}, "another variant of fungal: cells differ"),
    ],
)
def test_an_agent_refuses_what_does_not_fit_its_network(finished, game, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        petri.load_agent(finished).act(started(game, **options))


def test_an_agent_samples_unless_it_is_greedy(finished):
    env = started("fungal", variant="tiny")
    sampling, greedy = (petri.load_agent(f"{finished}{options}", 0) for options in ("", "+Greedy"))
    output = greedy.actor(env.game).forward(env.states, torch.zeros(1, dtype=torch.int64).numpy())[1]
    assert len({sampling.act(env) for _ in range(30)}) > 1
    assert {greedy.act(env) for _ in range(30)} == {output.actions[output.log_policy.argmax()]}


def test_search_makes_an_agent_stronger(finished):
    agents = [petri.load_agent(f"{finished}+search:16"), petri.load_agent(finished)]
    assert play_match(make_game("fungal", variant="tiny"), agents, 300).summary()["agents"][0]["interval"][0] > 0.5


@pytest.mark.parametrize("option", ["gready", "search", "search:-1", "search:1e9", "search:99999"])
def test_an_unknown_option_is_refused(finished, option):
    with pytest.raises(InvalidInputError, match=re.escape("+greedy, or +search:N")):
        petri.load_agent(f"{finished}+{option}")


# The command


def test_the_command_trains_stops_resumes_and_picks_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_yaml(tmp_path / "mine.yaml", settings())
    words, first = ["train", "mine.yaml", f"steps={2 * ROLLOUT}", "league.past=0", "lr=3e-4"], tmp_path / "runs/mine"
    at_rollout(monkeypatch, 1, lambda _: signal.raise_signal(signal.SIGTERM))
    stopped = command(*words)
    assert (stopped.status, stopped.out.split("To go on: ")[1].split()[:3]) == (130, ["petri", "train", "--resume"])
    config = load_config(first / "config.yaml")
    assert (config.steps, config.league.past, config.settings["lr"]) == (2 * ROLLOUT, 0, 3e-4)

    assert "begun with another config" in command("train", "mine.yaml", "--resume", first).err
    assert "Trained for 256 steps" in command(*words, "--resume", first).out
    assert command(*words).status == 0
    assert weights(tmp_path / "runs/mine-2") == weights(first)
    played = command("match", "fungal", first, "careful", "--variant", "tiny", "--games", 4, "--json")
    assert json.loads(played.out)["agents"][0]["name"] == str(first)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give a run's config"),
        ("fungal-quik", "did you mean 'fungal-quick'"),
        ("absent.yaml", "no such file"),
        ("fungal-quick step=5", "did you mean 'steps'"),
        ("fungal-quick steps", "expected key=value"),
        ("--resume absent", "not a run's folder"),
        ("--resume a --out b", "stays in its folder"),
        ("--resume a steps=5", "keeps its config"),
    ],
)
def test_the_command_names_bad_input_and_writes_nothing(words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = command("train", *words.split())
    assert (ran.status, ran.out, [*tmp_path.iterdir()]) == (2, "", [])
    assert cause in ran.err


def test_a_setup_that_is_listed_twice_is_evaluated_once(tmp_path):
    folder = train(tmp_path, league={"setups": [{}, {}, {"max_turns": 3}]})
    assert [name for name in metrics(folder)[-1] if "score/" in name] == ["score/careful", "score/careful/setup2"]
