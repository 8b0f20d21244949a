"""The time that a ready config takes to reach the score that it ends with in an earlier release. Run nothing else.

    python benchmarks/learning_speed.py OLD/bin/python fungal-observation penicillin-observation

Each release trains its own config of that name, with seeds 0 to 2, in turns. Only the command line and `metrics.csv`
are used. Starting up and evaluating do not count.
"""

import csv
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SEEDS, GAMES = range(3), 1000
EVERY = {"observation": 25_000, "quick": 25_000, "fast": 500_000}
"""Steps between evaluations against `heuristic`, by the end of a config's name."""


def curve(metrics: Path) -> list[tuple[int, float, float]]:
    """The steps, the seconds of training and the score at each evaluation.

    Its own iteration counts as a usual one, and so does the next, in which its checkpoint is written.
    """
    with metrics.open() as file:
        rows = list(csv.DictReader(file))
    (score,) = (name for name in rows[0] if name.startswith("score/") and "/setup" not in name)
    ends = [float(row["seconds"]) for row in rows]
    took = [end - start for start, end in zip([0.0, *ends], ends, strict=False)]
    plain = [seconds for seconds, row in zip(took, rows, strict=True) if not row[score]]
    found, total, usual = [], 0.0, statistics.median(plain)
    for seconds, row, before in zip(took, rows, [rows[0], *rows], strict=False):
        total += usual if row[score] or before[score] else seconds
        if row[score]:
            found.append((int(row["steps"]), total, float(row[score])))
    return found


def trained(python: str, config: str, seed: int, every: int) -> list[tuple[int, float, float]]:
    keys = f"seed={seed}", "evaluation.opponents=heuristic", f"evaluation.games={GAMES}", f"evaluation.every={every}"
    with tempfile.TemporaryDirectory() as folder:
        words = [python, "-m", "petri", "train", config, *keys, "--out", "run"]
        subprocess.run(words, check=True, capture_output=True, cwd=folder)
        return curve(Path(folder, "run", "metrics.csv"))


def time_to(score: float, points: list[tuple[int, float, float]]) -> float:
    """Until the first evaluation that reaches it, if the later ones do so on average. Luck is not enough."""
    scores = [point[2] for point in points]
    reached = (at for at, own in enumerate(scores) if min(own, statistics.fmean(scores[at:])) >= score)
    return next((points[at][1] for at in reached), math.inf)


def main(old: str, *configs: str) -> None:
    for config in configs:
        turns = (str(Path(old).absolute()), 10**12), (sys.executable, EVERY[config.rpartition("-")[2]])
        theirs, ours = zip(
            *([trained(python, config, seed, every) for python, every in turns] for seed in SEEDS), strict=True
        )
        took, target = (statistics.median(points[-1][column] for points in theirs) for column in (1, 2))
        times = [time_to(target, points) for points in ours]
        print(f"{config}: the old one ends at {target:.3f} after {took:.1f} s; seeds {[it[-1] for it in theirs]}")
        print(f"  today's ends at {[it[-1] for it in ours]}, and takes {[round(it, 1) for it in times]} s to that")
        print(f"  the ratio of the medians is {statistics.median(times) / took:.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
