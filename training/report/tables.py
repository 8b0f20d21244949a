"""A comparison's scoreboard, as Markdown, LaTeX and CSV. A label stays plain text in each."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from pylatexenc.latexencode import UnicodeToLatexEncoder

from petri.files.storage import as_cell

from ..study.results import Costs
from .comparison import METRICS

Table = tuple[str, list[list[str]]]
"""Its title, and its rows after one of headings."""
_HEADINGS = {"nash_conv": "NashConv", "sampled_nash_conv": "sampled NashConv", "partners": "with partners"}
_HEADINGS |= {"simulated_steps": "simulated steps", "cpu_seconds": "CPU seconds"}
_BROKE, _DECLARED = " (broke the rules)", " (declared)"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"} | {sign: f"\\{sign}" for sign in "&%$#_{}"}
_BEYOND_ASCII = UnicodeToLatexEncoder(non_ascii_only=True, unknown_char_policy="unihex", unknown_char_warning=False)
"""A letter that LaTeX has no command for is shown as its code point, since pdfLaTeX would stop at it."""


def shown(figure: dict[str, Any] | None) -> str:
    if figure is None:
        return ""
    interval = " ({:.3f} to {:.3f})".format(*figure["interval"]) if figure["interval"] else ""
    return f"{figure['value']:.3f}{interval}"


def _mark(cells: Collection[dict[str, Any]]) -> str:
    broke, checked = any(cell["violations"] for cell in cells), all(cell["checked"] for cell in cells)
    return _BROKE if broke else "" if checked else _DECLARED


def scale_name(comparison: dict[str, Any]) -> str:
    """Of the figures that are ranked."""
    is_normalised = any(comparison["ranked_by"][task] == "normalised" for task in comparison["ranked_tasks"])
    return "Normalised score" if is_normalised else "Score against the panel"


def tables(comparison: dict[str, Any]) -> Iterator[Table]:
    yield from scoreboards(comparison)
    yield from task_tables(comparison)


def task_tables(comparison: dict[str, Any]) -> Iterator[Table]:
    """One for each track and task."""
    for track in comparison["tracks"]:
        for task in track["tasks"]:
            cells = ((method["label"], method["tasks"].get(task)) for method in track["methods"])
            rows = [{"method": label + _mark([cell]), **_details(cell)} for label, cell in cells if cell]
            yield _table(f"{task}, {track['track']} track", rows)


def scoreboards(comparison: dict[str, Any]) -> Iterator[Table]:
    """One for each track that has results on the ranked tasks."""
    for track in comparison["tracks"]:
        rows = []
        for method in track["methods"]:
            if cells := {task: method["tasks"][task] for task in comparison["ranked_tasks"] if task in method["tasks"]}:
                row = {"method": method["label"] + _mark(method["tasks"].values()), "IQM": shown(method["iqm"])}
                row |= dict.fromkeys(comparison["ranked_tasks"], "")
                row |= {task: shown(cell.get(comparison["ranked_by"][task])) for task, cell in cells.items()}
                rows.append(row | {"tuning trials": _trials(cells.values())})
        if rows:
            yield _table(f"{scale_name(comparison)}, {track['track']} track", rows)


def _table(title: str, rows: list[dict[str, str]]) -> Table:
    """Without the columns that are empty."""
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    return title, [headings, *([row[heading] for heading in headings] for row in rows)]


def _details(cell: dict[str, Any]) -> dict[str, str]:
    row = {_HEADINGS.get(metric, metric): shown(cell.get(metric)) for metric in METRICS}
    row |= {"by seat": ", ".join(f"{it['value']:.2f}" for it in cell["by_seat"])}
    row |= {"seeds": str(len(cell["score"]["seeds"]))}
    for cost in Costs.model_fields:
        row[_HEADINGS.get(cost, cost)] = f"{cell[cost]:,.0f}" if cell[cost] else ""
    return row | {"tuning trials": _trials([cell])}


def _trials(cells: Iterable[dict[str, Any]]) -> str:
    """One number if it holds on all these tasks, and else each task's, with `?` where none is stated."""
    counts = [cell["tuning_trials"] for cell in cells]
    if len(set(counts)) > 1:
        return ", ".join("?" if count is None else str(count) for count in counts)
    return "" if counts[0] is None else str(counts[0])


def as_markdown(comparison: dict[str, Any]) -> str:
    return "\n".join(markdown_tables(tables(comparison)))


def markdown_tables(some: Iterable[Table]) -> Iterator[str]:
    for title, (headings, *rows) in some:
        plain = ([re.sub(r"([\\`*_\[\]<>|&~$!#@:])", r"\\\1", label), *figures] for label, *figures in rows)
        lines = [f"| {' | '.join(row)} |" for row in (headings, *plain)]
        yield "\n".join([f"{title}:", "", lines[0], "|---" * len(headings) + "|", *lines[1:], ""])


def as_latex(comparison: dict[str, Any]) -> str:
    """It needs the package booktabs. A few letters need amssymb or fontenc too: Cyrillic needs its option T2A."""
    parts = []
    for title, rows in tables(comparison):
        head, *lines = (" & ".join(map(_as_tex, row)) + r" \\" for row in rows)
        begin, end = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\end{tabular}"
        parts.append("\n".join([f"% {title}", begin, r"\toprule", head, r"\midrule", *lines, r"\bottomrule", end]))
    return "\n\n".join(parts) + "\n"


def _as_tex(text: str) -> str:
    return str(_BEYOND_ASCII.unicode_to_latex(text.translate(str.maketrans(_LATEX))))


def as_csv(comparison: dict[str, Any]) -> bytes:
    """A row for each figure. The byte-order mark tells a spreadsheet that the text is UTF-8."""
    writer = csv.writer(text := io.StringIO())
    figures = ["value", "low", "high", "seeds", *Costs.model_fields]
    writer.writerow(["track", "method", "task", "metric", *figures, "rules", "tuning_trials"])
    for track in comparison["tracks"]:
        for method in track["methods"]:
            about = track["track"], as_cell(method["label"])
            for task, cell in method["tasks"].items():
                rules = "; ".join(cell["violations"]) or ("kept" if cell["checked"] else "declared")
                found = {metric: cell[metric] for metric in filter(cell.get, METRICS)}
                found |= {f"score_in_seat_{seat}": figure for seat, figure in enumerate(cell["by_seat"])}
                for metric, figure in found.items():
                    rest = len(figure["seeds"]), *map(cell.get, Costs.model_fields), as_cell(rules)
                    writer.writerow([*about, task, metric, *_numbers(figure), *rest, cell["tuning_trials"]])
            if method["iqm"]:
                blank = [""] * (3 + len(Costs.model_fields))
                writer.writerow([*about, " ".join(comparison["ranked_tasks"]), "iqm", *_numbers(method["iqm"]), *blank])
    return text.getvalue().encode("utf-8-sig")


def _numbers(figure: dict[str, Any]) -> list[str]:
    return [f"{figure['value']:.4f}", *([f"{end:.4f}" for end in figure["interval"] or ()] or ["", ""])]
