"""Tune the reference methods alike. Run it from the top of a clone.

python -m benchmarks.tuning                                   # the tunings that do not ship yet
python -m benchmarks.tuning ppo mmd --tasks fungal-small-v3   # only some of those

Each is `petri tune` on one task, from the top-level keys of the method's study. Its `best.yaml` goes into `tuned/`
beside that study, and its `trials.csv` into `benchmarks/trials`. It goes on where it stopped.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.references import BENCHMARK, LISTED
from petri_training import run_tuning
from petri_training.study.config import StudyConfig
from petri_training.tune.output import BEST, TABLE
from petri_training.tune.plan import Tuning, plan_tuning

TRIALS = 60
TASKS = {"fungal-small-v3": "fungal", "penicillin-small-v3": "penicillin", "fungal-mini-v3": "mini"}
"""With the word that ends the names of its files."""
TUNED = [name for name, study in LISTED.items() if study.get("tuned")]


def trials_file(name: str, task: str) -> Path:
    return Path(__file__).with_name("trials") / f"{Path(name).stem.removesuffix('-study')}-{TASKS[task]}.csv"


def plan(name: str, task: str) -> Tuning:
    study, wider = StudyConfig.read(name), LISTED[name].get(BENCHMARK.tasks[task].game, {})
    return plan_tuning(study.data | {"method": study.notes.method}, wider, tasks=task, trials=TRIALS, trust=True)


def tune(name: str, task: str, workers: int | None) -> None:
    if (trials := trials_file(name, task)).exists():
        return
    run_tuning(plan(name, task), folder := Path("runs/tunings", trials.stem), workers=workers)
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
