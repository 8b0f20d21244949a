"""Show a comparison, and write all its files."""

import contextlib
import hashlib
import json
import re
from pathlib import Path
from typing import Any

import typer

from petri.cli.options import print_table
from petri.errors import InvalidInputError
from petri.files.storage import read_saved, write_atomically

from .figures import figures
from .marl_eval import as_marl_eval
from .tables import as_csv, as_latex, as_markdown, scoreboards, task_tables

REPORT = "report.json"
_FILES_OF_0_2 = (
    r"(marl-eval\.json|(scores|improvement|profiles|curves-by-steps|curves-by-cpu|cross-play)\.(png|svg|pdf))"
)


def print_comparison(comparison: dict[str, Any]) -> None:
    """The scoreboards come last, where a terminal still shows them."""
    for title, (headings, *rows) in (*task_tables(comparison), *scoreboards(comparison)):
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
    typer.echo(
        "Brackets give 95% intervals over the training seeds and the games. For NashConv and attacks, lower is better."
    )
    for track in comparison["tracks"]:
        for method in track["methods"]:
            for task, cell in method["tasks"].items():
                if cell["violations"]:
                    typer.echo(f"{method['label']} is not ranked. On {task}, {'; '.join(cell['violations'])}.")


def write_comparison(comparison: dict[str, Any], folder: Path, file_format: str) -> None:
    """It adds their hashes to the comparison, as `files`. What an earlier report left in the folder is removed."""
    files = {"table.md": as_markdown(comparison).encode(), "table.tex": as_latex(comparison).encode()}
    files |= {"table.csv": as_csv(comparison), **dict(figures(comparison, file_format))}
    for track in comparison["tracks"]:
        if found := as_marl_eval(comparison, track):
            files[f"{track['track']}-marl-eval.json"] = json.dumps(found, indent=1).encode()
    comparison["files"] = {name: _digest(content) for name, content in files.items()}
    stale = [path for path in _reported(folder) if path.name not in files]
    for name, content in files.items():
        write_atomically(folder / name, content)
    for path in stale:
        path.unlink()
    write_atomically(folder / REPORT, json.dumps(comparison).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _reported(folder: Path) -> list[Path]:
    """The files that the folder's report wrote, and that nobody has changed since."""
    with contextlib.suppress(InvalidInputError):
        files = read_saved(folder / REPORT, None, lambda data: dict(_upgrade(data, folder)["files"]), "")
        held = (path for path in folder.iterdir() if path.name in files and path.is_file())
        return [path for path in held if files[path.name] == _digest(path.read_bytes())]
    return []


def _upgrade(report: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Release 0.2 listed no files. Its own have its names, bear their maker's mark, and are as old as the report."""
    if "files" in report:
        return report
    pattern = "(" + "|".join(re.escape(track["track"]) for track in report["tracks"]) + ")-" + _FILES_OF_0_2
    written = (folder / REPORT).stat().st_mtime
    named = (path for path in folder.iterdir() if re.fullmatch(pattern, path.name) and path.is_file())
    held = {path.name: path.read_bytes() for path in named if abs(path.stat().st_mtime - written) < 10}
    marked = re.compile(rb'Matplotlib|"absolute_metrics"').search
    return report | {"files": {name: _digest(content) for name, content in held.items() if marked(content)}}
