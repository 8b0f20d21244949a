"""Tune the reference methods alike. Run it from the top of a clone.

python -m benchmarks.tuning                                   # the tunings that do not ship yet
python -m benchmarks.tuning ppo mmd --tasks fungal-small-v3   # only some of those

Each is `petri tune` on one task, from the top-level keys of the method's study. Its `best.yaml` goes into `tuned/`
beside that study, and its `trials.csv` into `benchmarks/trials`. It goes on where it stopped.
"""

import argparse
import csv
import shutil
from pathlib import Path
from typing import Any

from benchmarks.references import BENCHMARK, LISTED
from petri_training import run_tuning
from petri_training.study.config import StudyConfig
from petri_training.tune.output import BEST, TABLE
from petri_training.tune.plan import Tuning, plan_tuning

TRIALS = 60
DOUBT, WIDER_FINAL = 0.05, {"finalists": 8, "seeds": 6}
"""If a trial that missed the final has so much more merit than the winner had there, the finalists were lucky."""
TASKS = {"fungal-small-v3": "fungal", "penicillin-small-v3": "penicillin", "fungal-mini-v3": "mini"}
"""With the word that ends the names of its files."""
TUNED = [name for name, study in LISTED.items() if study.get("tuned")]


def trials_file(name: str, task: str) -> Path:
    return Path(__file__).with_name("trials") / f"{Path(name).stem.removesuffix('-study')}-{TASKS[task]}.csv"


def plan(name: str, task: str, **final: Any) -> Tuning:
    study, wider = StudyConfig.read(name), LISTED[name].get(BENCHMARK.tasks[task].game, {})
    config = study.data | {"method": study.notes.method}
    return plan_tuning(config, wider, tasks=task, trials=TRIALS, trust=True, **final)


def is_doubtful(table: Path) -> bool:
    trials = [it for it in csv.DictReader(table.read_text("utf-8-sig").splitlines()) if it["merit"]]
    won = max(float(it["final_merit"]) for it in trials if it["final_merit"])
    return any(float(it["merit"]) > won + DOUBT for it in trials if not it["final_merit"])


def tune(name: str, task: str, workers: int | None) -> None:
    if (trials := trials_file(name, task)).exists():
        return
    run_tuning(plan(name, task), folder := Path("runs/tunings", trials.stem), workers=workers)
    if is_doubtful(folder / TABLE):
        run_tuning(plan(name, task, **WIDER_FINAL), folder, workers=workers)
    best = Path(StudyConfig.read(name).source.name).with_name("tuned") / f"{trials.stem}.yaml"
    for made, shipped in ((BEST, best), (TABLE, trials)):
        shipped.parent.mkdir(exist_ok=True)
        shutil.copy(folder / made, shipped)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", default=TUNED)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    for name in given.studies:
        for task in given.tasks:
            tune(name, task, given.workers)


if __name__ == "__main__":
    main()
