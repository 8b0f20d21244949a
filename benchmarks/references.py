"""Make the benchmark's reference results, and publish them. Run it from the top of a clone.

python benchmarks/references.py run [STUDY...]   # the results that do not ship yet; it goes on where it stopped
python benchmarks/references.py untrained        # what PPO's network scores on each task before it learns
python benchmarks/references.py publish          # writes the tables and the figure of the README and the docs
"""

import argparse
import re
import shutil
import statistics
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from petri.evaluation.benchmark import load_benchmark
from petri_training import compare, run_study, score_method
from petri_training.agents.network import NetworkAgent, frozen
from petri_training.networks.policy import Policy
from petri_training.report.figures import figures
from petri_training.report.tables import as_markdown, markdown_tables, tables
from petri_training.study.plan import plan_study
from petri_training.study.results import REFERENCE, SUFFIX, Entry, Result, result_path
from petri_training.study.study import RESULTS

ROOT = Path(__file__).parent.parent
BENCHMARK = load_benchmark()
_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
STUDIES = {name: BENCHMARK.chosen(study["tasks"]) for name, study in _LISTED.items()}
FIGURE = "observation-curves-by-steps.png"
_SCOREBOARD = re.compile(r"(?<=<!-- scoreboard -->\n).*?(?=<!-- end -->)", re.DOTALL)


def run(studies: Sequence[str], tasks: Sequence[str], workers: int | None) -> None:
    """Each task is a study of its own, so that its result ships as soon as it is known."""
    for name, task in [(each, it) for each in studies for it in STUDIES[each] if it in tasks]:
        study = plan_study(name, tasks=task, seeds=5 if task in BENCHMARK.core else 3)
        if not (path := result_path(REFERENCE, Entry(**dict(study.results[0])))).exists():
            run_study(study, folder := Path("runs/references", path.name.removesuffix(SUFFIX)), workers=workers)
            shutil.copytree(folder / RESULTS, REFERENCE, dirs_exist_ok=True)


def untrained(task: str, seeds: int = 3) -> float:
    config, agents = plan_study("ppo", tasks=task).sweep.runs()[0].config(), []
    for seed in range(seeds):
        torch.manual_seed(seed)
        policy = frozen(Policy(config.network, config.games()[0]))
        agents.append(NetworkAgent("untrained", policy, config.games()))
    (result,) = score_method(task, agents, method="untrained", track="observation", steps=0, quiet=True)
    return statistics.fmean(Result(**result).values("score"))


def published() -> Iterator[tuple[Path, str]]:
    """Each page that has a scoreboard, with the text that the shipped results give it."""
    comparison = compare()
    first, every = next(markdown_tables(tables(comparison))), as_markdown(comparison)
    for page, text in ((ROOT / "README.md", first), (ROOT / "docs/benchmark.md", every)):
        before, after = _SCOREBOARD.split(page.read_text("utf-8"))
        yield page, before + text + after


def publish() -> None:
    for page, text in published():
        page.write_text(text, "utf-8")
    (ROOT / "docs/images/references.png").write_bytes(dict(figures(compare(tasks="core"), "png"))[FIGURE])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=("run", "untrained", "publish"))
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--tasks", nargs="+", choices=BENCHMARK.tasks, default=list(BENCHMARK.tasks))
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    if given.job == "run":
        run(given.studies, given.tasks, given.workers)
    elif given.job == "untrained":
        for task in given.tasks:
            print(f"{task}: {untrained(task):.3f}", flush=True)
    else:
        publish()


if __name__ == "__main__":
    main()
