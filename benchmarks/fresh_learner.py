"""Whether the fresh learner of `petri attack` tells agents apart. It goes on in its folder where it stopped.

python benchmarks/fresh_learner.py mini                  # beside the exact NashConv of several methods and ages
python benchmarks/fresh_learner.py penicillin [SEED...]  # against PPO of three ages, on the book of the small sheet
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import bootstrap, spearmanr

import petri
from petri.exact.exploitability import exploitability
from petri_training import run_attack, train
from petri_training.run.folder import RunFolder

FOLDER = Path("runs/fresh-learner")
METHODS, AGES = ("ppo", "mmd", "klent", "nfsp", "psro", "alphazero"), (15_000, 50_000, 150_000, 500_000)
SELF_PLAY = {"network": {"name": "observation", "width": 32}, "league": {"self_play": 1, "opponents": [], "past": 0}}
PSRO = {"league": {}, "oracle_steps": 12_000, "payoff_games": 200, "warm_start": True, "lr": 0.01, "minibatch": 128}


def victim(name: str, config: Any, **changes: Any) -> Path:
    changes |= {"evaluation.every": 10**9, "evaluation.games": 2}
    return RunFolder(train(config, FOLDER / name, show_progress=False, **changes).folder).last


def learner(game: petri.Game, weights: Path, **options: Any) -> dict[str, Any]:
    folder = FOLDER / f"attack-on-{weights.parent.parent.name}"
    return dict(run_attack(game, weights, folder, fresh=True, workers=1, quiet=True, **options)["fresh"])


def mini() -> None:
    game, figures = petri.make_game("fungal", variant="mini"), []
    for method in METHODS:
        config = {"game": "fungal", "variant": "mini", "algorithm": method, "num_envs": 128, "rollout_steps": 16}
        config |= SELF_PLAY | (PSRO if method == "psro" else {})
        for steps in AGES:
            weights = victim(f"mini-{method}-{steps}", config, steps=steps)
            figures.append((exploitability(game, weights).nash_conv, learner(game, weights)["score"]))
            print(
                "{} after {:,} steps: NashConv {:.3f}, learner {:.3f}".format(method, steps, *figures[-1]), flush=True
            )
    columns = np.transpose(figures)
    ends = bootstrap(columns, lambda *pair: spearmanr(*pair)[0], paired=True, vectorized=False, method="percentile")
    low, high = ends.confidence_interval
    print(f"Spearman's correlation over {len(figures)} agents: {spearmanr(*columns)[0]:.2f} ({low:.2f} to {high:.2f})")


def penicillin(*seeds: str) -> None:
    game = petri.make_game("penicillin", variant="small-openings")
    for seed in map(int, seeds or range(3)):
        for steps in (250_000, 1_000_000, 4_000_000):
            keys = {"variant": "small-openings", "steps": steps, "seed": seed}
            found = learner(game, victim(f"penicillin-{steps}-{seed}", "penicillin-quick", **keys), seed=seed)
            curve = ", ".join(f"{point['score']:.2f}" for point in found["curve"])
            score = "{:.3f} ({:.3f} to {:.3f})".format(found["score"], *found["interval"])
            print(f"seed {seed}, PPO after {steps:,} steps: {score}, by way of {curve}", flush=True)


if __name__ == "__main__":
    {"mini": mini, "penicillin": penicillin}[sys.argv[1]](*sys.argv[2:])
