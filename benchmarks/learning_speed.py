"""Wall time until a config's network first scores 0.5 against `best-v1`'s. Run nothing else meanwhile.

    python benchmarks/learning_speed.py fungal-fast
    python benchmarks/learning_speed.py fungal-ppo --petri OLD/bin/petri --against best  # release 0.1, in OLD

It uses only the command line and `metrics.csv`, so that any release can be timed. Evaluations do not count.
"""

import argparse
import csv
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

GAMES = {"fungal": 4000, "penicillin": 400}
"""In an evaluation. Luck squeezes Fungal Feud's scores toward a half, so it needs more."""


def curve(metrics: Path) -> list[tuple[int, float, float]]:
    """The steps, the seconds of training and the score at each evaluation. Its own iteration counts as a usual one."""
    with metrics.open() as file:
        rows = list(csv.DictReader(file))
    (score,) = (name for name in rows[0] if name.startswith("score/") and "/setup" not in name)
    ends = [float(row["seconds"]) for row in rows]
    took = [end - start for start, end in zip([0.0, *ends], ends, strict=False)]
    plain = [seconds for seconds, row in zip(took, rows, strict=True) if not row[score]]
    found, total, usual = [], 0.0, statistics.median(plain)
    for seconds, row in zip(took, rows, strict=True):
        total += usual if row[score] else seconds
        if row[score]:
            found.append((int(row["steps"]), total, float(row[score])))
    return found


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--petri", default=f"{shlex.quote(sys.executable)} -m petri")
    parser.add_argument("--against", default="best-v1")
    parser.add_argument("--out", help="where to keep the run")
    given = parser.parse_intermixed_args(words)
    games = GAMES[given.config.partition("-")[0]]
    keys = [f"evaluation.opponents={given.against}+search:0", f"evaluation.games={games}", "evaluation.every=1000000"]
    with tempfile.TemporaryDirectory() as scratch:
        out = given.out or scratch
        command = [*shlex.split(given.petri), "train", given.config, *keys, *given.overrides, "--out", out]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        points = curve(Path(out) / "metrics.csv")
    for steps, seconds, score in points:
        print(f"{steps:>12,} steps {seconds:>6.0f} s  {score:.3f}")
    first = next((seconds for _, seconds, score in points if score >= 0.5), None)
    print("0.5 was not reached" if first is None else f"0.5 was first reached after {first:.0f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
