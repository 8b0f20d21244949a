"""A user's algorithm gets run folders, evaluation, exact resuming, sweeps, tournaments and reports."""

import contextlib
import json
import random
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pandas
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import petri
import petri_training
from petri import InvalidInputError
from petri.core.registry import plugins
from petri.files.storage import write_yaml
from petri.testing.playing import legal, started
from petri_training import checkpoint, load_config
from petri_training.algorithms.state import flatten, unflatten
from tests.clusters import local_ray
from tests.commands import command
from tests.playing import quick
from tests.training.runs import ROLLOUT, SMALL, last, metrics, timeless, weights

EXAMPLES = Path(__file__).parents[3] / "examples"
DQN = SMALL | {"algorithm": "examples.dqn:DQN", "capacity": 150, "updates": 2, "minibatch": 16}
COUNTING = {key: SMALL[key] for key in ("game", "variant", "evaluation")} | {"steps": 4 * ROLLOUT}


class Counting(petri_training.Resumable):
    """No network and no collector: it draws a preference for each action from the global generators."""

    saved = ("steps", "preferences")

    class Settings(petri_training.Settings):
        rate: float = 1.0

    def __init__(self, settings, context):
        self.rate, self.steps, self.preferences = settings.rate, 0, np.zeros(context.game.num_actions)

    def iterate(self):
        self.steps += ROLLOUT
        self.preferences += (
            self.rate * np.random.random(len(self.preferences)) * random.random() * torch.rand(()).item()
        )
        return {"-spread": self.preferences.std()} | ({"late": torch.tensor(1)} if self.steps > ROLLOUT else {})

    def agent(self):
        return self

    def act_batch(self, observation, action_mask):
        return np.where(action_mask, self.preferences, -1).argmax(1)


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES.parent)


def train(config, out, **options):
    return petri_training.train(config, out, show_progress=False, **options)


def stop_after_two(_, steps):
    np.random.random()  # Whoever else draws changes nothing.
    if steps == 2 * ROLLOUT:
        raise StopIteration


def test_denormal_numbers_count_as_0_within_an_iteration_and_nowhere_else():
    def survives():
        return float(torch.tensor(1e-30) * 1e-10 * 1e10 > 0)

    class Probing(Counting):
        def iterate(self):
            return super().iterate() | {"survives": survives()}

    seen = []
    train(COUNTING, "run", algorithm=Probing, callbacks=[lambda row, _: seen.append((row["survives"], survives()))])
    assert set(seen) == {(0, 1)}


def test_the_example_is_short_and_imports_only_public_names():
    lines = (EXAMPLES / "dqn.py").read_text().splitlines()
    assert len(lines) < 150
    assert {line.split()[1] for line in lines if line.startswith(("from ", "import "))} == {
        "copy",
        "torch",
        "petri_training",
    }


@pytest.mark.parametrize("league", [{}, {"league.setups": [{}, {"tiles": 5}]}], ids=["one setup", "two"])
def test_the_example_resumes_exactly_and_its_folder_plays_greedily_with_no_trust(league):
    unbroken = train(DQN, "unbroken", **league).folder
    assert not train(DQN, "stopped", callbacks=[stop_after_two], **league).finished
    assert "examples.dqn:DQN, which runs code" in command("train", "--resume", "stopped").err
    assert command("train", "--resume", "stopped", "--trust").status == 0
    assert (weights(Path("stopped")), timeless(Path("stopped"))) == (weights(unbroken), timeless(unbroken))
    columns = ["steps", "seconds", "cpu_seconds", "epsilon", "td_loss", *train_scores(unbroken)]
    assert list(metrics(unbroken)[0]) == columns

    metadata, env, agent = checkpoint.read(unbroken)[0], started("fungal", variant="tiny"), petri.load_agent(unbroken)
    assert (metadata.algorithm, metadata.play) == ("examples.dqn:DQN", "greedy")
    assert len({agent.act(env) for _ in range(20)}) == 1


def train_scores(folder):
    return [name for name in metrics(folder)[0] if name.startswith("score/")]


def test_the_example_learns():
    changes = {"variant": "small", "steps": 30_000, "num_envs": 64, "minibatch": 128, "updates": 4, "capacity": 10_000}
    changes |= {"network": {"width": 32}, "value": {"margin_weight": 0.5, "margin_scale": 2}, "evaluation.games": 200}
    changes |= {"league": {"self_play": 0, "past": 0, "opponents": "careful"}, "evaluation.every": 10**6}
    assert train(DQN, "run", **changes).scores["score/careful"] > 0.85


def test_an_agent_of_its_own_kind_is_saved_whole_and_plays_with_trust():
    heard = []
    unbroken = train(COUNTING, "unbroken", algorithm=Counting, rate=2, callbacks=[lambda *news: heard.append(news)])
    train(COUNTING, "stopped", algorithm=Counting, rate=2, callbacks=[stop_after_two])
    resumed = petri_training.resume("stopped", trust=True, show_progress=False)
    assert timeless(resumed.folder) == timeless(unbroken.folder)
    table = pandas.DataFrame(unbroken)
    assert table["steps"].tolist() == [steps for _, steps in heard] == [ROLLOUT * count for count in (1, 2, 3, 4)]
    assert table["late"].isna().tolist() == [True, False, False, False]
    assert table["-spread"].tolist() == pytest.approx([numbers["-spread"] for numbers, _ in heard])
    assert "'-spread" in metrics(unbroken.folder)[0]  # A spreadsheet reads it as text.

    with pytest.raises(InvalidInputError, match="--trust"):
        petri.load_agent("unbroken")
    env, preferences = started("fungal", variant="tiny"), checkpoint.read(last(resumed.folder))[1]["state.preferences"]
    assert petri.load_agent(last(resumed.folder), trust=True).act(env) == max(legal(env), key=preferences.__getitem__)


def test_an_entry_point_names_an_algorithm(monkeypatch):
    monkeypatch.setitem(plugins("petri.algorithms"), "mine", EntryPoint("mine", "examples.dqn:DQN", "petri.algorithms"))
    train(DQN, "run", algorithm="Mine", callbacks=[stop_after_two])
    assert command("train", "--resume", "run").status == 0
    assert json.loads(command("report", "run", "--json").out)["groups"][0]["label"] == "mine"


def test_opponents_may_be_objects():
    class Last:
        def act_batch(self, observation, action_mask):
            return action_mask.shape[1] - 1 - action_mask[:, ::-1].argmax(1)

    tested = [Last(), Last(), petri.load_agent("mcts:2")]
    result = train(SMALL, "run", league={"opponents": Last()}, evaluation={"games": 2, "opponents": tested})
    assert list(result.scores) == list(result.intervals) == ["score/Last", "score/Last-2", "score/mcts:2"]


@pytest.mark.parametrize("on_ray", [False, pytest.param(True, marks=pytest.mark.heavy)])
def test_a_sweep_takes_a_file_and_a_class_that_no_worker_can_import(on_ray, monkeypatch):
    from examples import dqn

    class Mine(dqn.DQN):
        pass

    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES.parent), prepend=":")
    write_yaml(Path("dqn.yaml"), DQN)
    sweep = {"configs": ["dqn.yaml", DQN | {"algorithm": Mine}], "grid": {"epsilon": [0.5]}, "seeds": [1]}
    with local_ray() if on_ray else contextlib.nullcontext([None]) as addresses:
        rows = petri_training.run_sweep(sweep, "sweep", workers=1, ray=addresses[0], quiet=True)
    assert pandas.DataFrame(rows)["status"].tolist() == ["finished"] * 2, rows
    alone = train(DQN, "alone", epsilon=0.5, seed=1).folder
    assert weights(Path("sweep/dqn-seed1")) == weights(Path("sweep/mine-seed1")) == weights(alone)
    assert [group["label"] for group in petri_training.summarise(["sweep"])["groups"]] == ["DQN", "Mine"]


def test_a_setting_may_be_written_in_its_section_or_outside_it():
    Path("a.yaml").write_text("game: fungal\nlr: 0.1\nsettings:\n  clip: 0.3\n")
    assert (load_config("a.yaml").settings["lr"], load_config("a.yaml").settings["clip"]) == (0.1, 0.3)
    swapped = load_config("a.yaml", {"settings.lr": 0.2, "clip": 0.4})
    assert (swapped.settings["lr"], swapped.settings["clip"]) == (0.2, 0.4)


@pytest.mark.parametrize("key", ["openings.horizon", "settings.openings.horizon"])
@pytest.mark.parametrize("text", ["openings: {horizon: 5, steps: 7}", "settings: {openings: {horizon: 5, steps: 7}}"])
def test_a_part_of_a_setting_is_replaced_wherever_either_is_written(text, key):
    Path("a.yaml").write_text(f"game: fungal\nalgorithm: expert\n{text}")
    openings = load_config("a.yaml", {key: 9}).settings["openings"]
    assert (openings["horizon"], openings["steps"]) == (9, 7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "algorithm: examples.dqn:DQN\nsettings:\n  epsilom: 1",
            "line 4: unknown key 'epsilom'; did you mean 'epsilon'",
        ),
        ("algorithm: examples.dqn:DQN\ncapacity: many", "line 3: capacity: should be a valid integer"),
        ("algorithm: examples.dqn:DQN\nnetwork: {stack: 2}", "needs network.stack of 1"),
        ("algorithm: examples.dqn:DQNSettings", "lacks Settings, iterate, agent"),
        ("algorithm: examples.absent:DQN", "cannot import"),
        ("algorithm: pop", "line 2: algorithm: unknown algorithm 'pop'"),
        ("lr: 1\nsettings: {lr: 2}", "line 2: lr is also given under settings"),
        (
            "algorithm: alphazero\nnum_envs: 65536\nrollout_steps: 1\nsearch: {simulations: 1024}",
            "Lower num_envs or search",
        ),
    ],
)
def test_a_fault_is_named_before_anything_is_written(text, cause):
    Path("a.yaml").write_text(f"game: fungal\n{text}\n")
    assert cause in command("train", "a.yaml").err
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("method", "faulty", "cause"),
    [
        ("iterate", lambda self: {}, "must add to `steps`"),
        ("iterate", lambda self: None, "must be a dict of metrics"),
        ("iterate", lambda self: {"q": np.zeros(2)}, "the metric q must be one number"),
        ("iterate", lambda self: {"steps": 1}, "'steps' cannot name a metric"),
        ("state_dict", lambda self: {"seen": 1j}, "cannot save state.seen: .* not complex"),
    ],
)
def test_an_algorithm_that_breaks_the_protocol_is_told_how(method, faulty, cause):
    with pytest.raises(InvalidInputError, match=cause):
        train(COUNTING, "run", algorithm=type("Faulty", (Counting,), {method: faulty}))


def test_a_state_that_forgets_its_steps_is_noticed():
    forgetful = type("Forgetful", (Counting,), {"saved": ("preferences",), "untracked": ("steps",)})
    with pytest.raises(InvalidInputError, match="its state must hold `steps`"):
        train(COUNTING, "run", algorithm=forgetful)


PLAIN = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3)


@quick
@given(
    st.recursive(
        PLAIN,
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers() | st.text(), inner),
    )
)
def test_any_state_survives_a_checkpoints_json(value):
    arrays, state = {}, {"value": value, "array": np.arange(3), 0: [torch.ones(2)]}
    loaded = unflatten(json.loads(json.dumps(flatten(state, "state", arrays), allow_nan=False)), arrays)
    assert repr(loaded) == repr(state)


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"algorithm": "alphazero", "entropy": 0.1}, "entropy has no effect: alphazero has no such setting"),
        ({"algorithm": "alphazero", "settings": {"clip": 0.1}}, "clip has no effect"),
        ({"entropy": 0, "final_entropy_share": 0.5}, "final_entropy_share has no effect: entropy is 0"),
        ({"league": {"self_play": 1, "past": 5}}, "league.past has no effect: league.self_play is 1"),
        ({"league": {"past": 0, "snapshot_every": 5}}, "league.snapshot_every has no effect"),
        ({"value": {"margin_weight": 0, "margin_scale": 2}}, "value.margin_scale has no effect"),
        ({"network": {"observation": "planes"}}, "network.observation has no effect: this network reads the features"),
        ({"network": {"name": "mine:Net", "width": 5}}, "network.width has no effect"),
        ({"search.scale": 2}, "search.scale has no effect: ppo trains without search"),
    ],
)
def test_a_key_that_has_no_effect_is_warned_of(changes, warning):
    with pytest.warns(UserWarning, match=warning):
        load_config({"game": "fungal"}, changes)


def test_a_sweep_over_a_key_that_has_no_effect_trains_one_run():
    with pytest.warns(UserWarning) as warned:
        plan = petri_training.load_sweep("fungal-curves", {"grid.entropy": [0.01, 0.05], "seeds": [0]})
    assert [cell.name for cell in plan.cells] == ["fungal-quick-1", "fungal-quick-2", "fungal-alphazero-3"]
    assert "would repeat the runs of fungal-alphazero entropy=0.01" in str(warned[-1].message)
