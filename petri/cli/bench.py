"""`petri bench`."""

import contextlib
import sys
from typing import Annotated

import typer

from petri.cli.options import AsJson, print_json, print_table
from petri.jobs.progress import progress_bar


def bench(
    seconds: Annotated[float, typer.Option(min=0.001, max=60, help="How long a row runs in each repeat.")] = 0.06,
    repeats: Annotated[int, typer.Option(min=1, max=1000)] = 35,
    peers: Annotated[bool, typer.Option(help="Measure the peers that are installed.")] = True,
    as_json: AsJson = False,
) -> None:
    """Measure steps a second, beside the peers. Run nothing else meanwhile."""
    from petri.bench import report, rows

    if peers and (missing := [peer for peer in rows.PEERS if not rows.installed(peer)]):
        typer.echo(f'Not installed: {", ".join(missing)}. In a clone of Petri, run: pip install ".[peers]"', err=True)
    typer.echo("Warming up, and finding each batch's best size.", err=True)
    with contextlib.redirect_stdout(sys.stderr):  # Some peers greet on import.
        found = [*rows.petri_rows(seconds), *(rows.peer_rows(seconds) if peers else ())]
    with progress_bar(len(found) * repeats, "timings") as bar:
        results = report.measure(found, seconds, repeats, bar.advance)
    if as_json:
        print_json({"machine": report.machine(), "seconds": seconds, "repeats": repeats, "rows": results})
        return
    table = [
        (
            *(row["group"], row["library"], row["name"]),
            *(f"{row[key]:,.0f}" for key in ("games", "bytes_per_step", "steps_per_second", "slowest", "fastest")),
            "" if row["ratio"] is None else f"{row['ratio']:.2f}",
        )
        for row in results
    ]
    print_table(("group", "library", "what", "games", "bytes", "steps/s", "slowest", "fastest", "ratio"), table, left=3)
    typer.echo("A ratio is to the fastest peer of its group, not counting Pgx's connect_four.")
