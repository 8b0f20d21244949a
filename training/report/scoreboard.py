"""Show a comparison, and write all its files."""

import json
from pathlib import Path
from typing import Any

import typer

from petri.cli.options import print_table
from petri.files.storage import write_atomically

from .figures import figures
from .marl_eval import as_marl_eval
from .tables import as_csv, as_latex, as_markdown, tables


def print_comparison(comparison: dict[str, Any]) -> None:
    for title, (headings, *rows) in tables(comparison):
        typer.echo(f"{title}:")
        print_table(headings, rows)
        typer.echo()
    for table in comparison.get("cross_play", ()):
        typer.echo(f"The row's score in {table['games']:,} games of {table['task']}, {table['track']} track:")
        cells = (["" if it is None else f"{it['value']:.3f}" for it in row] for row in table["scores"])
        print_table(
            ["", *table["methods"]], [[label, *row] for label, row in zip(table["methods"], cells, strict=True)]
        )
        typer.echo()
    typer.echo("Brackets give 95% intervals across seeds.")
    for track in comparison["tracks"]:
        for method in track["methods"]:
            for task, cell in method["tasks"].items():
                if cell["violations"]:
                    typer.echo(f"{method['label']} is not ranked. On {task}, {'; '.join(cell['violations'])}.")


def write_comparison(comparison: dict[str, Any], folder: Path, file_format: str) -> None:
    files = {"table.md": as_markdown(comparison).encode(), "table.tex": as_latex(comparison).encode()}
    files |= {"table.csv": as_csv(comparison), "report.json": json.dumps(comparison).encode()}
    for track in comparison["tracks"]:
        if found := as_marl_eval(track, comparison["ranked_tasks"]):
            files[f"{track['track']}-marl-eval.json"] = json.dumps(found, indent=1).encode()
    for name, content in (files | dict(figures(comparison, file_format))).items():
        write_atomically(folder / name, content)
