"""Record one of everything that a user can store, with what the release made of it: `python record.py FOLDER`.

Run it once for each release, with that release installed, and never edit what it wrote. It uses only release 0.1's
names, and `observing.py` beside it. `test_released.py` holds every later Petri to the samples.
"""

import ast
import contextlib
import gzip
import importlib
import inspect
import itertools
import json
import pickle
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import observing
import pyspiel
from sb3_contrib import MaskablePPO

import petri
import petri.adapters.open_spiel
from petri.adapters.extractors import PlanesExtractor, SpotsExtractor
from petri.adapters.sb3 import PetriVecEnv
from petri.cli import main
from petri.parallel import Parallel
from petri.tournament.config import Tournament
from petri.tournament.run import run_tournament
from petri_training import run
from petri_training.config import Config
from petri_training.learner import Learner
from petri_training.sweep import run_sweep
from petri_training.sweep_config import load_sweep

BRIEF = {
    "steps": 512,
    "num_envs": 16,
    "rollout_steps": 8,
    "minibatch": 64,
    "device": "cpu",
    "network": {"width": 8},
    "league": {"self_play": 0.5, "opponents": ["careful"], "past": 2, "snapshot_every": 200},
    "evaluation": {"every": 256, "games": 4, "opponents": ["careful"]},
}
TINY = BRIEF | {"game": "fungal", "variant": "tiny"}
SHEET = BRIEF | {"game": "penicillin", "parameters": {"paper_mm": [90, 80], "starting_spots": 3, "max_feelers": 3}}
BEST = {"opponents": ["best+search:0"]}
RUNS = {
    "ppo": SHEET | {"league": BRIEF["league"] | {"setups": [{}, {"random_setup": True}]}},
    "ppo-mlp": TINY | {"network": {"name": "mlp", "width": 4, "stack": 2, "per_seat": True, "central_critic": True}},
    "ppo-against-best": TINY
    | {"variant": "small", "league": {"self_play": 0, "past": 0} | BEST, "evaluation": BRIEF["evaluation"] | BEST},
    "alphazero": TINY | {"algorithm": "alphazero", "search": {"simulations": 4}},
    "sb3": TINY | {"algorithm": "sb3", "steps": 900, "league": BRIEF["league"] | {"past": 1, "snapshot_every": 500}},
}
PUBLIC = {
    "petri": "aec agents arena batch bitset chance errors features game invariants jit memory parallel policies "
    "protocol record registry replay rng rules schema single_agent soak solo view search.mcts tournament.config "
    "tournament.run exact.exploitability exact.enumerator drawing.artist drawing.scene adapters.extractors "
    "adapters.open_spiel adapters.sb3 adapters.tianshou adapters.torchrl",
    "petri_training": "sweep sweep_config cli sweep_cli report_cli plugin",
    "fungal_env": "fungal_v0 game",
    "penicillin_env": "penicillin_v0 game",
}


def public_names():
    """For each public module, the names that it defines, and the arguments of its functions and methods."""
    found = {}
    for path in ["petri", *(f"{package}.{name}" for package, names in PUBLIC.items() for name in names.split())]:
        module = importlib.import_module(path)
        names = found[path] = dict.fromkeys(getattr(module, "__all__", []))
        for statement in ast.parse(inspect.getsource(module)).body:
            inner = statement.body if isinstance(statement, ast.ClassDef) else []
            for prefix, node in [("", statement), *((f"{statement.name}.", node) for node in inner)]:
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    names[prefix + node.name] = None
                elif isinstance(node, ast.Assign | ast.AnnAssign) and not prefix:
                    stored = (name for name in ast.walk(node) if isinstance(name, ast.Name))
                    names |= dict.fromkeys(name.id for name in stored if isinstance(name.ctx, ast.Store))
        shown = [name for name in names if not any(part[0] == "_" and part[-1] != "_" for part in name.split("."))]
        found[path] = {name: observing.arguments(module, name) for name in shown}
    return found


def unfinished(config, folder):
    """As Ctrl-C leaves a run in its second rollout."""
    iterate, numbers = Learner.iterate, itertools.count(1)

    def interrupted(learner):
        if next(numbers) == 2:
            signal.raise_signal(signal.SIGINT)
        return iterate(learner)

    Learner.iterate = interrupted
    assert not run.train(config, folder, show_progress=False).finished
    Learner.iterate = iterate


def record_runs():
    expected = {}
    for name, settings in RUNS.items():
        config, folder = Config(**settings), Path("runs", name)
        unfinished(config, folder)
        game = config.games()[0]
        with tempfile.TemporaryDirectory() as scratch:
            ended = run.resume(shutil.copytree(folder, Path(scratch, name)), show_progress=False)
            resumed = observing.opinions(ended.folder / "checkpoints" / "last.safetensors", game)
        expected[name] = {"plays": observing.opinions(folder, game), "steps": ended.steps, "resumed": resumed}
    return expected


def record_sweep():
    """Seed 0 has finished, seed 1 was stopped, and seed 2 has not begun."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "tiny.yaml").write_text(json.dumps(TINY))
        Path(scratch, "sweep.yaml").write_text("{configs: tiny.yaml, grid: {lr: [1e-3]}, seeds: [0, 1, 2]}")
        plan = load_sweep(Path(scratch, "sweep.yaml"))
    rows = run_sweep(plan, "sweep", workers=1, quiet=True)
    for later in plan.runs()[1:]:
        shutil.rmtree(Path("sweep", later.name))
    unfinished(plan.runs()[1].config(), Path("sweep", plan.runs()[1].name))
    return [{key: row[key] for key in ("run", "status", "trained", "scores")} for row in rows]


def record_tournaments():
    expected = {}
    for game in ("fungal", "penicillin"):
        config = Tournament(game=game, variant="small", agents=["careful", "heuristic", "best+search:0"], games=4)
        summary = run_tournament(config, f"tournament-{game}", workers=1, quiet=True)
        lost = Path(f"tournament-{game}", "pairings", "1-2.json")
        expected[game] = {"summary": summary, "rewards": json.loads(lost.read_text())["rewards"]}
        for path in (lost, *lost.parent.parent.glob("ratings.*"), lost.parent.with_name("cross_table.csv")):
            path.unlink()
    return expected


def things():
    careful = petri.load_agent("careful", seed=1)
    for name, game, steps, options in [
        ("fungal", "fungal", 9, {"dense_reward": 0.1}),
        ("penicillin", "penicillin", 60, {"players": 3, "observation": "spots"}),
        ("penicillin-a3", "penicillin", 60, {"paper_mm": (297, 420)}),
        ("penicillin-a2", "penicillin", 60, {"paper_mm": (420, 594)}),
    ]:
        env = petri.make(game, **options)
        env.reset(seed=3)
        for _ in range(steps):
            env.step(careful.act(env))
        yield f"env-{name}", env
    yield "env-not-reset", petri.make("fungal", variant="small")
    for game in ("fungal", "penicillin"):
        made = {
            "parallel": Parallel(game, variant="small"),
            "batch": petri.make_batch(game, 3, copy=False, variant="small"),
            "single": gymnasium.make(f"{game.capitalize()}-v0", variant="small", opponent="mcts:4"),
            "vector": gymnasium.make_vec(f"{game.capitalize()}-v0", 3, variant="small"),
            "sb3": PetriVecEnv(game, 3, variant="small", opponent="careful"),
            "spiel": pyspiel.load_game(f"petri_{game}", {"variant": "small"}).new_initial_state(),
        }
        for kind, thing in made.items():
            if kind == "sb3":
                thing.seed(5)
                thing.reset()
            elif kind != "spiel":
                thing.reset(seed=5)
            observing.going_on(thing, 4)
            yield f"{kind}-{game}", thing
    against_a_network = gymnasium.make("Fungal-v0", variant="tiny", opponent="runs/ppo-mlp", seat=1)
    against_a_network.reset(seed=5)
    yield "single-against-a-network", against_a_network
    for name in ("random", "careful", "heuristic", "mcts:8"):
        yield f"agent-{name.replace(':', '')}", petri.load_agent(name, seed=7)
    yield "agent-trained", petri.load_agent("runs/alphazero+search:4", seed=7)
    yield "agent-best", petri.load_agent("best", seed=7)


def record_pickles():
    expected = {}
    Path("pickles").mkdir()
    for name, thing in things():
        Path("pickles", f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(thing), mtime=0))
        expected[name] = observing.going_on(thing)
    return expected


def record_models():
    expected = {}
    for name, (game, options) in observing.MODELS.items():
        extractor = {"planes": PlanesExtractor, "spots": SpotsExtractor}[name]
        policy = {"features_extractor_class": extractor, "features_extractor_kwargs": {"width": 4}, "net_arch": []}
        model = MaskablePPO("MlpPolicy", PetriVecEnv(game, 8, **options), n_steps=8, policy_kwargs=policy, seed=0)
        model.learn(64).save(f"sb3-{name}.zip")
        expected[name] = observing.model_opinions(model, name)
    return expected


def record(folder):
    folder.mkdir()
    with contextlib.chdir(folder):
        for words in ("export fungal heuristic careful --out export.npz", "match fungal best careful --record games"):
            with contextlib.suppress(SystemExit):
                main([*words.split(), "--variant", "small", "--games", "2"])
        expected = {
            "runs": record_runs(),
            "sweep": record_sweep(),
            "tournaments": record_tournaments(),
            "pickles": record_pickles(),
            "models": record_models(),
            "best": {name: observing.opinions("best+search:0", game) for name, game in observing.shipped().items()},
        }
        Path("expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
        Path("names.json").write_text(json.dumps(public_names(), separators=(",", ":")) + "\n")
        np.savez_compressed("features.npz", **observing.feature_sums())
        for lock in Path().rglob(".lock"):
            lock.unlink()


if __name__ == "__main__":
    record(Path(sys.argv[1]))
