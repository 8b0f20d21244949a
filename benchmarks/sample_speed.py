"""How fast Petri learns on one core, beside a compiled peer and beside an earlier release. Run nothing else meanwhile.

    python benchmarks/sample_speed.py peer                   # It needs the `peers` extra.
    python benchmarks/sample_speed.py release OLD/bin/python # That release's examples must lie in OLD/examples.
    python benchmarks/sample_speed.py workers

Each rate is taken in a new process, and the two sides of a ratio take turns. Training goes through `train`, with its
logs and checkpoints, and a rate is that of the median iteration. Only names that release 0.2 documents are used.
"""

import itertools
import json
import os
import resource
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SECONDS, REPEATS = 4, 3
SELF_PLAY = {"network": {"name": "observation", "width": 32}, "league": {"self_play": 1, "opponents": [], "past": 0}}
SAME_BATCH = SELF_PLAY | {"num_envs": 256, "rollout_steps": 32, "epochs": 1, "minibatch": 256}
METHODS = {
    "MMD": SAME_BATCH | {"algorithm": "mmd"},
    "NFSP": SELF_PLAY | {"algorithm": "nfsp"},
    "PSRO": SAME_BATCH | {"algorithm": "psro", "league": {}, "oracle_steps": 50_000, "payoff_games": 100},
    "AlphaZero": SELF_PLAY | {"algorithm": "alphazero", "rollout_steps": 8},
    "the example DQN": SELF_PLAY | {"algorithm": "examples.dqn:DQN"},
    "an attacker": {"algorithm": "attacker", "league": {"self_play": 0, "opponents": ["best-v2+search:0"], "past": 0}},
}
GAMES = ("fungal", "penicillin")


def repeated(work: Callable[[], float]) -> float:
    """The median rate of some work, which returns its samples."""
    work()
    rates, began = [], time.perf_counter()
    while (started := time.perf_counter()) < began + SECONDS or len(rates) < 3:
        rates.append(work() / (time.perf_counter() - started))
    return statistics.median(rates)


def training(config: dict[str, Any], steps: int, each_iteration: bool = True) -> float:
    """Steps a second, after the first quarter. Both releases make the same number, since games change as they learn."""
    import petri_training

    moments = []
    keys = {"steps": steps, "device": "cpu", "evaluation": {"every": 10**9, "games": 2, "opponents": ["random"]}}
    with tempfile.TemporaryDirectory() as folder:
        note = [lambda _, done: moments.append((done, time.perf_counter()))]
        petri_training.train(config | keys, folder, callbacks=note, trust=True, show_progress=False)
    kept = moments[len(moments) // 4 : -1]
    pairs = itertools.pairwise(kept) if each_iteration else [(kept[0], kept[-1])]
    return statistics.median((later[0] - first[0]) / (later[1] - first[1]) for first, later in pairs)


def peer() -> float:
    return repeated(runpy.run_path(str(ROOT / "benchmarks" / "pgx_peer.py"))["trainer"]())


def own_loop(game: str) -> float:
    import torch

    import petri

    example, batch = runpy.run_path("examples/self_play_ppo.py"), petri.make_batch(game, 256, seed=0, variant="small")
    torch.manual_seed(0)
    network, step = batch.game.network(), batch.reset()
    optimiser, times = torch.optim.Adam(network.parameters(), example["LEARNING_RATE"], fused=True), []
    for _ in range(16):
        started = time.perf_counter()
        step, columns = example["collect"](network, batch, step)
        example["update"](network, optimiser, columns)
        times.append(time.perf_counter() - started)
    return batch.num_envs * example["HORIZON"] / statistics.median(times[4:])


def match(game: str) -> float:
    """Of the reference PPO against itself."""
    import petri
    import petri_training

    weights = next(Path(petri_training.__file__).parent.rglob(f"{game}-small-v2.observation.ppo.safetensors"))
    agents = [petri.load_agent(weights, seed) for seed in (0, 1)]
    return repeated(lambda: sum(len(it.actions) for it in petri.play_match(game, agents, 200, variant="small").games))


def search(game: str) -> float:
    import petri

    agents = [petri.load_agent(name, 0) for name in ("best-v2", "heuristic")]
    return repeated(lambda: sum(len(it.actions) for it in petri.play_match(game, agents, 8, variant="small").games))


def maskable_ppo(name: str) -> float:
    from sb3_contrib import MaskablePPO

    from petri import make_game
    from petri.adapters.sb3 import PetriVecEnv
    from petri.adapters.sb3_policy import PetriPolicy

    envs = PetriVecEnv(game := make_game(name, variant="small"), 256, opponent="careful")
    model = MaskablePPO(PetriPolicy, envs, n_steps=16, n_epochs=1, batch_size=256, policy_kwargs={"game": game}, seed=0)
    return repeated(lambda: model.learn(256 * 16).num_timesteps)


def peak_megabytes(game: str) -> float:
    """Of PPO on `standard`."""
    training(SAME_BATCH | {"game": game}, 50_000)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measured(python: str, cores: int, *call: Any) -> float:
    """A function of this file, in a process that may use so many cores."""
    variables, home = os.environ | {"OMP_NUM_THREADS": "1"}, Path(python).absolute().parent.parent
    folder = ROOT if python == sys.executable else next(it for it in (home, home.parent) if (it / "examples").is_dir())
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    words = [python, __file__, "call", json.dumps(call)]
    options: dict[str, Any] = {"env": variables, "cwd": folder, "preexec_fn": lambda: os.sched_setaffinity(0, allowed)}
    return float(subprocess.check_output(words, **options).split()[-1])


def compare(title: str, ours: tuple[Any, ...], theirs: tuple[Any, ...]) -> None:
    rates = [(measured(*ours), measured(*theirs)) for _ in range(REPEATS)]
    ratios, (own, other) = sorted(a / b for a, b in rates), map(statistics.median, zip(*rates, strict=True))
    spread = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    print(f"| {title} | {own:,.0f} | {other:,.0f} | {spread} |", flush=True)


def main(what: str, *rest: str) -> None:
    here, small = sys.executable, [{"game": game, "variant": "small"} for game in GAMES]
    if what == "call":
        warnings.simplefilter("ignore")
        name, *arguments = json.loads(rest[0])
        print(globals()[name](*arguments))
    elif what == "peer":
        for game in GAMES:
            compare(f"PPO, {game}", (here, 1, "training", SAME_BATCH | {"game": game}, 400_000), (here, 1, "peer"))
    elif what == "workers":
        for game in GAMES:
            two, one = (SAME_BATCH | {"game": game, "workers": workers} for workers in (2, 1))
            compare(f"PPO, {game}", (here, 2, "training", two, 800_000), (here, 2, "training", one, 400_000))
    else:
        calls = {
            f"{name}, {game['game']}": (
                "training",
                config | game,
                {"AlphaZero": 30_000, "an attacker": 70_000}.get(name, 160_000),
                name != "PSRO",
            )
            for name, config in METHODS.items()
            for game in small
        }
        calls |= {
            f"{work.__name__.replace('_', ' ')}, {it}": (work.__name__, it)
            for work in (own_loop, match, search, maskable_ppo, peak_megabytes)
            for it in GAMES
        }
        for title, call in calls.items():
            if all(word in title for word in rest[1:]):
                compare(title, (here, 1, *call), (rest[0], 1, *call))


if __name__ == "__main__":
    main(*sys.argv[1:])
