"""`petri study`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from petri.compiled.threads import MAX_THREADS
from petri.errors import InvalidInputError, require

from .plugin import require_training


def study(
    config: Annotated[str | None, typer.Argument(help="A training config, or a ready study's name.")] = None,
    settings: Annotated[list[str] | None, typer.Argument(help="key=value, such as lr=1e-3.")] = None,
    tasks: Annotated[str | None, typer.Option(help="core, the default; all; or names with commas.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="How many to train. The default is 5.")] = None,
    attacks: Annotated[int | None, typer.Option(min=0, help="How many of them to attack. The default is 3.")] = None,
    method: Annotated[str | None, typer.Option(help="The name to show.")] = None,
    track: Annotated[str | None, typer.Option(help="observation or features. The config tells it.")] = None,
    simulated_steps: Annotated[int | None, typer.Option(min=0, help="A run's, if your algorithm searches.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new or empty folder. The default is under runs/.")] = None,
    resume: Annotated[Path | None, typer.Option(help="Do what this folder has not finished.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=MAX_THREADS, help="The default is all cores.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on the Ray cluster at HOST:PORT.")] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Let a folder import the code that it names.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Train, score and attack a method on the benchmark's tasks, and put it beside the reference results."""
    require_training("A study")
    require("A study", "plot", "matplotlib", "scipy")
    from petri.cli.options import print_json
    from petri.cli.resuming import work_to_do

    from .benchmark.plan import Study, plan_study, read_study
    from .benchmark.results import STUDY
    from .benchmark.study import resume_study, run_study
    from .report.comparison import compare
    from .report.scoreboard import print_comparison, write_comparison

    options: dict[str, Any] = {"tasks": tasks, "seeds": seeds, "attacks": attacks, "method": method, "track": track}
    options = {
        key: value for key, value in (options | {"simulated_steps": simulated_steps}).items() if value is not None
    }
    if resume is not None and config is None and options:
        raise InvalidInputError(f"a resumed study keeps its {next(iter(options))}; to change that, begin another")

    def load(name: str, overrides: dict[str, Any]) -> Study:
        return plan_study(name, overrides, **options)

    def read(folder: Path) -> Study:
        (stored := read_study(folder)).sweep.check_trust(folder, trust)
        return stored

    plan, folder = work_to_do("study", config, settings, out, resume, load, read)
    again = shlex.join(["petri", "study", "--resume", str(folder), *(["--ray", ray] if ray else [])])
    again += " --trust" * (trust or (plan is not None and plan.sweep.runs()[0].config().code is not None))
    try:
        if plan is None:
            resume_study(folder, workers=workers, ray=ray, trust=trust)
        else:
            run_study(plan, folder, workers=workers, ray=ray)
    except BaseException as error:
        if (folder / STUDY).exists() and not isinstance(error, InvalidInputError):
            typer.echo(f"Stopped. To go on: {again}", err=True)
        if isinstance(error, KeyboardInterrupt):
            raise typer.Exit(130) from None
        raise
    write_comparison(comparison := compare([folder]), folder / "report", "png")
    if as_json:
        print_json(comparison | {"folder": str(folder)})
    else:
        print_comparison(comparison)
        typer.echo(f"The tables and the figures are in {folder / 'report'}.")
