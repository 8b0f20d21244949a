"""Make the benchmark's reference results. Run it from the top of a clone.

python -m benchmarks.references                                   # the results that do not ship yet
python -m benchmarks.references ppo mmd --tasks fungal-small-v3   # only some of those

It goes on where it stopped. `benchmarks.publish` then writes the tables.
"""

import argparse
import shutil
import tomllib
from pathlib import Path

from petri.evaluation.benchmark import load_benchmark
from petri_training import run_study
from petri_training.study.plan import Study, plan_study
from petri_training.study.results import REFERENCE, SUFFIX, Entry, read_result, result_path, weights_path, write_result
from petri_training.study.study import RESULTS

BENCHMARK = load_benchmark()
LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
STUDIES = {name: BENCHMARK.chosen(study["tasks"]) for name, study in LISTED.items()}
SMALL = "fungal-small-v3", "penicillin-small-v3"
FEW_SEEDS = 3
"""Beyond the core, and for the evidence."""


def plan(name: str, task: str) -> Study:
    return plan_study(name, tasks=task, seeds=None if task in BENCHMARK.core else FEW_SEEDS)


def ship(study: Study, folder: Path, workers: int | None) -> None:
    """Put the one result of a study into a folder, unless it is there. A reference keeps weights for cross-play."""
    entry = Entry(benchmark=study.benchmark, **dict(study.results[0]))
    if (path := result_path(folder, entry)).exists():
        return
    run_study(study, work := Path("runs", folder.name, path.name.removesuffix(SUFFIX)), workers=workers)
    result = read_result(made := result_path(work / RESULTS, entry))
    folder.mkdir(parents=True, exist_ok=True)
    if folder == REFERENCE and entry.task in SMALL:
        shutil.copy(weights_path(made), folder)
    else:
        result = result.model_copy(update={"seeds": [it.model_copy(update={"weights": None}) for it in result.seeds]})
    write_result(folder, result, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--tasks", default="all")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    for name in given.studies:
        for task in BENCHMARK.chosen(given.tasks):
            if task in STUDIES[name]:
                ship(plan(name, task), REFERENCE, given.workers)


if __name__ == "__main__":
    main()
