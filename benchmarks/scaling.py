"""Whether a batch's cost and memory stay level as it grows, runs and mixes boards, and how long a first step takes.

python benchmarks/scaling.py [STEPS]
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

from petri.bench.rows import rate
from petri.bench.workloads import petri_batch
from petri.core.registry import make_game

VIEWS = (("fungal", "planes"), ("penicillin", "spots"))
FIRST_STEP = "import petri; e = petri.make({!r}); e.reset(); e.step(e.last()[0]['action_mask'].argmax())"


def cost_by_size() -> None:
    for name, view in VIEWS:
        batches = [petri_batch(make_game(name), view, size, 1, False) for size in (4096, 40_960)]
        rounds = [[1e9 / rate(batch, 0.3) for batch in batches] for _ in range(7)]
        small, large = (statistics.median(costs) for costs in zip(*rounds, strict=True))
        print(f"{name} {view}: {small:.0f} ns a step at 4,096 games, {large:.0f} at 40,960, ratio {large / small:.2f}")


def cost_of_mixing_boards() -> None:
    games = [make_game("fungal", variant="generated", num_boards=count) for count in (1, 1000)]
    batches = [petri_batch(game, "planes", 1024, 1, False) for game in games]
    ratios = [rate(batches[0], 0.1) / rate(batches[1], 0.1) for _ in range(21)]
    print(f"fungal: a step among 1,000 generated boards costs {statistics.median(ratios):.2f} of one on a single board")


def memory_over(steps: int) -> None:
    """The peak is the process's, so this must run before anything larger."""
    for name, view in VIEWS:
        batch, done, peaks = petri_batch(make_game(name), view, 2048, 2, False), 0, []
        for goal in (steps // 100, steps):
            while done < goal:
                done += batch.play()
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        print(f"{name} {view}: peak {peaks[0]:.1f} MB after {steps // 100:,} steps, {peaks[1]:.1f} after {steps:,}")


def first_step() -> None:
    for name, _ in VIEWS:
        with tempfile.TemporaryDirectory() as cache:
            seconds = []
            for _ in range(4):
                started = time.perf_counter()
                command = [sys.executable, "-c", FIRST_STEP.format(name)]
                subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True, capture_output=True)
                seconds.append(time.perf_counter() - started)
        print(f"{name}: import to first step {seconds[0]:.1f} s cold, {statistics.median(seconds[1:]):.2f} s warm")


if __name__ == "__main__":
    memory_over(int(float(sys.argv[1])) if sys.argv[1:] else 10**8)
    cost_by_size()
    cost_of_mixing_boards()
    first_step()
