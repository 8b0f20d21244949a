"""Write the tables and figures of the README and the docs from the shipped results.

python -m benchmarks.publish   # from the top of a clone

A page has each table between `<!-- NAME -->` and `<!-- end -->`.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.evidence import RERUN, cell_of, challengers, references, results, tried
from benchmarks.orders import headroom_figure, headroom_tables, standard_tables
from benchmarks.references import BENCHMARK, SMALL
from petri_training import compare
from petri_training.report.figures import figures
from petri_training.report.style import drawn
from petri_training.report.tables import Table, markdown_tables, scoreboards, shown, task_tables

ROOT = Path(__file__).parent.parent
PAGES = "README.md", "docs/benchmark.md", "docs/references.md"
_BLOCK = re.compile(r"<!-- ([a-z]+) -->\n.*?<!-- end -->", re.DOTALL)


def scales() -> Iterator[Table]:
    rows = [["task", "budget", "0 is", "1 is", "the best known agent"]]
    for name, task in BENCHMARK.tasks.items():
        if scale := task.scale:
            unit = "NashConv " * (scale.metric == "nash_conv")
            rows.append([name, f"{task.budget:,}", f"{unit}{scale.random:g}", f"{unit}{scale.best:g}"])
            rows[-1].append(f"`{scale.best_agent}`")
    yield "The budgets, in steps, and the scales", rows


def challenge() -> Iterator[Table]:
    for task in SMALL:
        known, own = challengers(task), references(task)["PPO"]
        own_seconds = cell_of(own)["cpu_seconds"]
        rows = [["seeds", "changed", "score", "CPU time over the reference's"]]
        for result in (own, *results(RERUN, task), *tried(task)):
            cell, changes = cell_of(result), known.get(result.method, {})
            words = " ".join(f"{key}={json.dumps(it)}" for key, it in changes.items()).replace('"', "")
            cost = cell["cpu_seconds"] / own_seconds
            rows.append([str(len(result.seeds)), f"`{words}`" if words else "nothing", shown(cell["score"])])
            rows[-1].append(f"{cost:.1f}")
        yield task, rows


def published() -> Iterator[tuple[Path, str]]:
    """Each page, with the text that the shipped results give it."""
    comparison = compare()
    boards = list(scoreboards(comparison))
    blocks = {"headline": boards[:1], "scoreboard": boards, "tasks": list(task_tables(comparison))}
    blocks |= {"scales": list(scales()), "challenge": list(challenge())}
    blocks |= {"headroom": list(headroom_tables()), "standard": list(standard_tables())}

    def filled(found: re.Match[str]) -> str:
        return "".join([f"<!-- {found[1]} -->\n", "\n".join(markdown_tables(blocks[found[1]])), "<!-- end -->"])

    for page in (ROOT / name for name in PAGES):
        yield page, _BLOCK.sub(filled, page.read_text("utf-8"))


def main() -> None:
    for page, text in published():
        page.write_text(text, "utf-8")
    curves = dict(figures(compare(tasks="core"), "png"))["observation-curves-by-steps.png"]
    (ROOT / "docs/images/references.png").write_bytes(curves)
    (ROOT / "docs/images/headroom.png").write_bytes(drawn("png", headroom_figure))


if __name__ == "__main__":
    main()
