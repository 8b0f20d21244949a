"""Measure what the benchmark's scale and its references rest on. Run it from the top of a clone.

python -m benchmarks.evidence scales      # a random player and the best known agent on each task
python -m benchmarks.evidence challenge   # tries to beat the PPO reference by changing its settings
python -m benchmarks.evidence headroom    # the leading methods with other budgets

Each keeps its results in a folder of `benchmarks/evidence`, and makes only those that are missing.
"""

import argparse
import json
import statistics
import tomllib
from pathlib import Path
from typing import Any

from benchmarks.references import BENCHMARK, FEW_SEEDS, SMALL, ship
from petri.agents.loading import load_agent
from petri.evaluation.scoring import task_match
from petri.exact.exploitability import exploitability
from petri_training.report.comparison import Shown, comparison_of
from petri_training.study.plan import plan_study
from petri_training.study.results import REFERENCE, Result, read_result, result_files

FOLDER = Path(__file__).with_suffix("")
SCALES, CHALLENGE, RERUN, HEADROOM = (FOLDER / it for it in ("scales.json", "challenge", "rerun", "headroom"))
PLAN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
BEST, BEST_EXACT = "best-v3", "cfr:1000"


def results(folder: Path, task: str) -> list[Result]:
    return [read_result(path) for path in result_files(folder) if path.name.startswith(f"{task}.")]


def cell_of(result: Result) -> dict[str, Any]:
    """Its figures, with their intervals."""
    (track,) = comparison_of([Shown(result.method, result, REFERENCE, True)])["tracks"]
    return dict(track["methods"][0]["tasks"][result.task])


def references(task: str) -> dict[str, Result]:
    """Of the observation track, by method."""
    return {it.method: it for it in results(REFERENCE, task) if it.track == "observation"}


def measured_scales() -> dict[str, Any]:
    """By task and agent: its score against each opponent of the panel, or its NashConv."""
    return json.loads(SCALES.read_text("utf-8")) if SCALES.exists() else {}


def scales(task: str, workers: int | None) -> None:
    """Against itself an agent's score is the mean of all sides', which has little of the noise of so few games."""
    own, game = BENCHMARK.tasks[task], BENCHMARK.tasks[task].scored_game()

    def against(agent: str, other: str) -> float:
        player = load_agent(agent, BENCHMARK.seed)
        match = task_match(BENCHMARK, task, player, other, own.panel[other], threads=workers or 1)
        return statistics.fmean(map(match.score, range(game.num_teams if other == agent else 1)))

    def measure(agent: str) -> dict[str, float]:
        if own.exact:
            return {"nash_conv": exploitability(game, agent).nash_conv}
        return {other: against(agent, other) for other in own.panel}

    if task not in measured_scales():
        found = {it: measure(it) for it in ("random", BEST_EXACT if own.exact else BEST)}
        SCALES.write_text(json.dumps(measured_scales() | {task: found}, indent=1) + "\n", "utf-8")
    print(task, {agent: statistics.fmean(it.values()) for agent, it in measured_scales()[task].items()}, flush=True)


def challengers(task: str) -> dict[str, dict[str, Any]]:
    """Each by its name, with the keys in which it differs from the study `ppo`."""
    return {f"challenger {number}": changes for number, changes in enumerate(PLAN["challenge"][task], 1)}


def tried(task: str) -> list[Result]:
    """The challengers' results, the best first."""
    return sorted(results(CHALLENGE, task), key=lambda it: -statistics.fmean(it.values("score")))


def challenge(task: str, workers: int | None) -> None:
    """Each challenger gets a few seeds, and the best of them all the benchmark's."""

    def run(name: str, seeds: int | None, folder: Path) -> None:
        ship(plan_study("ppo", known[name], tasks=task, seeds=seeds, attacks=0, method=name), folder, workers)

    for name in (known := challengers(task)):
        run(name, FEW_SEEDS, CHALLENGE)
    run(tried(task)[0].method, None, RERUN)


def headroom(task: str, workers: int | None) -> None:
    """The settings are those tuned for the task's own budget, and their rates fall over the whole of each run."""
    for factor in PLAN["headroom"]["factors"]:
        other = BENCHMARK.tasks[task].model_copy(update={"budget": round(factor * BENCHMARK.tasks[task].budget)})
        benchmark = BENCHMARK.model_copy(update={"name": f"{BENCHMARK.name} times {factor}", "tasks": {task: other}})
        for name in PLAN["headroom"]["studies"]:
            ship(plan_study(name, benchmark=benchmark, seeds=FEW_SEEDS, attacks=0), HEADROOM, workers)


def main() -> None:
    jobs = {"scales": scales, "challenge": challenge, "headroom": headroom}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--tasks")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    for task in BENCHMARK.chosen(given.tasks or ("all" if given.job == "scales" else SMALL)):
        jobs[given.job](task, given.workers)


if __name__ == "__main__":
    main()
