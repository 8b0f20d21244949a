"""`petri score`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from petri.cli.options import AsJson, Threads, print_json, print_random_moves, print_table
from petri.cli.score import score_against
from petri.errors import InvalidInputError, choose
from petri.evaluation.benchmark import load_benchmark

from ..plugin import require_training


def score(
    task: Annotated[str, typer.Argument(help="Such as fungal-small-v3.", show_default=False)],
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help="A sweep, runs or other agents.")],
    out: Annotated[Path | None, typer.Option(help="A folder for the result, which `petri report` reads.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="v2, or the TOML file of your own.")] = None,
    method: Annotated[str | None, typer.Option(help="The name to show. It joins agents as seeds.")] = None,
    track: Annotated[str | None, typer.Option(help="observation or features. A run needs none.")] = None,
    attacks: Annotated[int | None, typer.Option(min=0, help="Also attack so many of the seeds.")] = None,
    steps: Annotated[int | None, typer.Option(min=0, help="What training a seed took, if Petri did not see.")] = None,
    simulated_steps: Annotated[int | None, typer.Option(min=0, help="The same, of its search.")] = None,
    cpu_seconds: Annotated[float | None, typer.Option(min=0, help="The same, in CPU time.")] = None,
    tuning_trials: Annotated[int | None, typer.Option(min=0, help="How many settings were tried.")] = None,
    against: Annotated[list[str] | None, typer.Option(help="Play only this opponent. May be repeated.")] = None,
    threads: Threads = None,
    trust: Annotated[bool, typer.Option("--trust", help="Let an agent's file or a benchmark run code.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score agents on a task of the benchmark: fixed opponents, games and seeds."""
    options: dict[str, Any] = {"out": out, "method": method, "track": track, "attacks": attacks, "steps": steps}
    options |= {"simulated_steps": simulated_steps, "cpu_seconds": cpu_seconds, "tuning_trials": tuning_trials}
    options = {key: value for key, value in options.items() if value is not None}
    chosen = load_benchmark(benchmark, tasks=[task], trust=trust)
    task = choose("task", task, chosen.tasks)
    if against:
        if options or len(agents) > 1:
            what = f"--{next(iter(options)).replace('_', '-')}" if options else "more than one agent"
            raise InvalidInputError(f"a result needs the whole panel, so --against does not go with {what}")
        score_against(chosen, task, agents[0], against, threads, trust, as_json)
        return
    require_training("Scoring a method")
    from .scoring import score_method

    results = score_method(task, agents, benchmark=chosen, threads=threads, trust=trust, **options)
    for result in results:
        for violation in result["violations"]:
            typer.echo(f"warning: {result['method']} breaks the rules: {violation}", err=True)
    if as_json:
        print_json({"version": 1, "results": results})
        return
    for result in results:
        _print(result)
    typer.echo(
        "--out FOLDER keeps the result." if out is None else f"To compare it: petri report {shlex.quote(str(out))}"
    )


def _print(stored: dict[str, Any]) -> None:
    from .results import Result, mean_score

    result, rows = Result.model_validate(stored), []
    columns = dict.fromkeys(name for seed in result.seeds for name in seed.metrics())
    for place, seed in enumerate(result.seeds, 1):
        figures = [
            *(mean_score({name: games}) for name, games in seed.panel.items()),
            *map(seed.metrics().get, columns),
        ]
        name = f"agent {place}" if seed.seed is None else f"seed {seed.seed}"
        rows.append([name, *("" if figure is None else f"{figure:.3f}" for figure in figures)])
    typer.echo(
        f"{result.method} on {result.task}, {result.track} track, {'checked' if result.checked else 'declared'}:"
    )
    print_table(["", *result.seeds[0].panel, *columns], rows)
    print_random_moves({"name": row[0], **dict(seed)} for row, seed in zip(rows, result.seeds, strict=True))
