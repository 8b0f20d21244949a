"""`petri report`."""

import contextlib
from pathlib import Path
from typing import Annotated, Any

import typer

from petri.errors import InvalidInputError, require
from petri.files.storage import claim_output, write_atomically

_FORMATS = ("png", "svg", "pdf")


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of runs or of sweeps.")],
    metric: Annotated[str | None, typer.Option(help="A column of metrics.csv. The default is a score.")] = None,
    out: Annotated[Path | None, typer.Option(help="Draw the curves to this PNG, SVG or PDF file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Average runs across their seeds, with 95% intervals: a table of final scores, and learning curves."""
    from petri.cli.options import print_json

    require("A report", "plot", "matplotlib", "scipy")
    if out is not None and out.suffix[1:].lower() not in _FORMATS:
        raise InvalidInputError(f"--out must end in .png, .svg or .pdf, and {out} does not")
    from .curves import summarise

    with contextlib.nullcontext() if out is None else claim_output(out):
        summary = summarise(runs, metric, lambda text: typer.echo(f"warning: {text}", err=True))
        if out is not None:
            from .plot import plot_curves

            write_atomically(out, plot_curves(summary, out.suffix[1:].lower()))
    if as_json:
        print_json(summary)
    else:
        _print(summary)
        typer.echo("--out FILE.png draws the curves." if out is None else f"The curves are in {out}.")


def _print(summary: dict[str, Any]) -> None:
    from petri.cli.options import print_table

    from ..run.metrics import is_score

    figure, rows = "{:.3f}" if is_score(summary["metric"]) else "{:.4g}", []
    for group in summary["groups"]:
        final, finished = group["final"], all(run["finished"] for run in group["runs"])
        rows.append(
            (
                f"{group['game']} {group['variant'] or '(own parameters)'}",
                group["label"] + ("" if finished else " (unfinished)"),
                len(group["runs"]),
                f"{final['steps']:,}",
                figure.format(final["mean"]),
                " to ".join(map(figure.format, final["interval"])) if final["interval"] else "none: one seed",
            )
        )
    print_table(("game", "runs", "seeds", "steps", summary["metric"], "95% interval"), rows, left=2)
