"""Draw the score against `heuristic` during training: a panel for each game, a colour for each algorithm.

python benchmarks/curves.py OUT.png RUN...
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from petri_training.config import load_config

COLOURS = {"ppo": "#0072B2", "alphazero": "#D55E00"}


def curve(run: Path) -> list[tuple[float, float]]:
    with (run / "metrics.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["score/heuristic"]]
    return [(float(row["steps"]), float(row["score/heuristic"])) for row in rows]


def main(out: str, *runs: str) -> None:
    panels: dict[str, dict[str, list[list[tuple[float, float]]]]] = defaultdict(lambda: defaultdict(list))
    for run in map(Path, runs):
        config = load_config(run / "config.yaml")
        panels[f"{config.game} {config.variant}"][config.algorithm].append(curve(run))
    figure = Figure((4.5 * len(panels), 3.2), dpi=120, layout="constrained")
    for index, (title, algorithms) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), index)
        for algorithm, curves in algorithms.items():
            points = np.array(curves)
            steps, scores = points[0, :, 0] / 1000, points[:, :, 1]
            axes.plot(steps, scores.T, color=COLOURS[algorithm], alpha=0.3, linewidth=1)
            axes.plot(
                steps, scores.mean(0), color=COLOURS[algorithm], label=f"{algorithm}, mean of {len(curves)} seeds"
            )
        axes.set(title=title, xlabel="thousands of environment steps", ylabel="score against heuristic", ylim=(0, 1))
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    figure.savefig(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
