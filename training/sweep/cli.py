"""`petri sweep`."""

import contextlib
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from petri.compiled.threads import MAX_THREADS


def sweep(
    config: Annotated[str | None, typer.Argument(help="A YAML file, or a ready sweep's name.")] = None,
    settings: Annotated[
        list[str] | None, typer.Argument(help="key=value, such as seeds=[0,1], steps=2e5 or grid.lr=[1e-3,3e-4].")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A new or empty folder. The default is under runs/.")] = None,
    resume: Annotated[Path | None, typer.Option(help="Train the runs that this folder has not finished.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=MAX_THREADS, help="The default is all cores.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on the Ray cluster at HOST:PORT.")] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Let a folder or checkpoint import code it names.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Train a grid of configs and seeds side by side, and write a run folder for each, with a summary."""
    from petri.cli.options import print_json
    from petri.cli.resuming import work_to_do

    from .config import Plan, load_sweep
    from .folder import PLAN, SUMMARY, read_plan
    from .run import resume_sweep, run_sweep

    def read(folder: Path) -> Plan:
        stored = read_plan(folder)
        stored.check_trust(folder, trust)
        return stored

    plan, folder = work_to_do("sweep", config, settings, out, resume, load_sweep, read)
    again = shlex.join(["petri", "sweep", "--resume", str(folder), *(["--ray", ray] if ray else [])])
    again += " --trust" * (trust or any(run.config().code for run in (plan.runs()[: len(plan.cells)] if plan else ())))
    try:
        with contextlib.redirect_stdout(sys.stderr):  # A user's agent or network may print.
            if plan is not None:
                rows = run_sweep(plan, folder, workers=workers, ray=ray, trust=trust)
            else:
                rows = resume_sweep(folder, workers=workers, ray=ray, trust=trust)
    except KeyboardInterrupt:
        if (folder / PLAN).exists():
            typer.echo(f"Stopped. To go on: {again}", err=True)
        raise typer.Exit(130) from None
    if as_json:
        print_json({"version": 1, "folder": str(folder), "runs": rows})
    else:
        _print(rows)
        typer.echo(f"{folder} holds the runs and {SUMMARY}. To compare them: petri report {shlex.quote(str(folder))}")
    if failed := sum(row["status"] == "failed" for row in rows):
        typer.echo(f"petri: {failed} of {len(rows)} runs failed. To try them again: {again}", err=True)
        raise typer.Exit(1)


def _print(rows: list[dict[str, Any]]) -> None:
    from petri.cli.options import print_table

    settings, scores = ({key: None for row in rows for key in row[part]} for part in ("settings", "scores"))
    cells = [
        (
            row["run"],
            *(row["settings"].get(key, "") for key in settings),
            row["status"],
            *(f"{row['scores'][key]:.3f}" if key in row["scores"] else "" for key in scores),
        )
        for row in rows
    ]
    print_table(("run", *settings, "status", *scores), cells, left=2 + len(settings))
