"""The gap between training boards and held-out ones, by the number of boards that a run has seen.

    petri sweep fungal-boards --out runs/boards
    python benchmarks/generalisation.py runs/boards docs/images/generalisation.png

Each run's last weights play `heuristic` on the run's own boards, and on `generated-test`.
"""

import statistics
import sys
import warnings
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

import petri
from petri.errors import NewSetupWarning
from petri.evaluation.match import play_match
from petri_training import load_config
from petri_training.run.folder import RunFolder

SERIES = {"its training boards": "#0072b2", "held-out boards": "#d55e00"}
Scores = dict[int, list[tuple[float, float]]]
"""By the number of boards: each seed's score in the two series."""


def measure(sweep: Path, games: int) -> Scores:
    found, held_out = defaultdict(list), petri.make_game("fungal", variant="generated-test")
    warnings.simplefilter("ignore", NewSetupWarning)
    for config in sorted(sweep.glob("*/config.yaml")):
        (own,) = load_config(config).games()
        agents = [petri.load_agent(it) for it in (RunFolder(config.parent).last, "heuristic")]
        seen, unseen = (play_match(game, agents, games, seed=0).score() for game in (own, held_out))
        found[len(own.boards)].append((seen, unseen))
    return dict(sorted(found.items()))


def draw(scores: Scores, out: Path) -> None:
    figure = Figure(figsize=(5.5, 3.4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="training boards", ylabel="score against heuristic")
    for index, (label, colour) in enumerate(SERIES.items()):
        means = [statistics.mean(run[index] for run in runs) for runs in scores.values()]
        axes.plot(list(scores), means, color=colour, label=label)
        for boards, runs in scores.items():
            axes.plot([boards] * len(runs), [run[index] for run in runs], "o", color=colour, markersize=3)
    axes.set_xticks(list(scores), [f"{boards:,}" for boards in scores])
    axes.minorticks_off()
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(out, dpi=150)


def main(sweep: str, out: str, games: int = 4000) -> None:
    scores = measure(Path(sweep), games)
    for boards, runs in scores.items():
        seen, unseen = (" ".join(f"{score:.3f}" for score in series) for series in zip(*runs, strict=True))
        print(f"{boards:>5,} boards: {seen} on them, {unseen} held out")
    draw(scores, Path(out))


if __name__ == "__main__":
    main(*sys.argv[1:3])
