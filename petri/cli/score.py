"""`petri score` on a task of version 1. The trainers' package has the command, since version 2 needs it."""

from typing import Annotated

import typer

from petri.cli.options import RESULT_COLUMNS, AsJson, Threads, Trust, print_json, print_table, result_cells
from petri.compiled.threads import cores
from petri.evaluation import benchmark
from petri.jobs.progress import progress_bar


def score(
    task: Annotated[str, typer.Argument(help=f"One of {', '.join(benchmark.TASKS)}.", show_default=False)],
    agent: Annotated[str, typer.Argument(help="A name, a run, a checkpoint or module:Class.", show_default=False)],
    against: Annotated[list[str] | None, typer.Option(help="Only this opponent. May be repeated.")] = None,
    threads: Threads = None,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Score an agent by the benchmark protocol: fixed opponents, games and seeds."""
    with progress_bar(sum(benchmark.OPPONENTS[name] for name in benchmark.chosen_opponents(against)), "games") as bar:
        result = benchmark.score(agent, task, against, threads=threads or cores(), progress=bar.advance, trust=trust)
    if as_json:
        print_json(result)
        return
    rows = [(row["opponent"], row["games"], row["distinct_games"], *result_cells(row)) for row in result["results"]]
    print_table(("against", "games", "distinct", *RESULT_COLUMNS), rows)
    budget = f"the budget is {result['budget']:,} steps"
    typer.echo(f"{result['agent']} on {result['task']}, protocol {result['protocol']}; {budget}")
