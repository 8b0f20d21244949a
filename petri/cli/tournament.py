"""`petri tournament`."""

import contextlib
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from petri.cli.options import AsJson, print_json, print_table
from petri.cli.resuming import work_to_do
from petri.compiled.threads import MAX_THREADS
from petri.files.configs import ready_configs

_MOST_CYCLES = 10


def tournament(
    config: Annotated[str | None, typer.Argument(help="A YAML file, or a ready config's name.")] = None,
    settings: Annotated[list[str] | None, typer.Argument(help="key=value, such as games=50 or variant=small.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new or empty folder. The default is under runs/.")] = None,
    resume: Annotated[Path | None, typer.Option(help="Play the pairings that this folder still lacks.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=MAX_THREADS, help="The default is all cores.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Play on the Ray cluster at HOST:PORT.")] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Let a folder or checkpoint import code it names.")] = False,
    as_json: AsJson = False,
) -> None:
    """Play a round robin, and write Elo ratings with intervals, a cross table and a plot to a folder."""
    from petri.tournament.config import CONFIG, Tournament, load_tournament
    from petri.tournament.folder import read_tournament
    from petri.tournament.run import resume_tournament, run_tournament

    def load(name: str, overrides: dict[str, Any]) -> Tournament:
        """A folder keeps its own where a config is silent on the seating, or a ready one has gained an anchor."""
        given = load_tournament(name, overrides)
        if resume is None:
            return given
        stored, ready = read_tournament(resume), name.lower() in ready_configs("tournament")
        kept: dict[str, Any] = {} if "seating" in given.model_fields_set else {"seating": stored.seating}
        return given.model_copy(
            update=kept | ({"anchor": stored.anchor} if ready and "anchor" not in overrides else {})
        )

    loaded, folder = work_to_do("tournament", config, settings, out, resume, load, read_tournament)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # A user's agent may print.
            if loaded is not None:
                summary = run_tournament(loaded, folder, workers=workers, ray=ray, trust=trust)
            else:
                summary = resume_tournament(folder, workers=workers, ray=ray, trust=trust)
    except KeyboardInterrupt:
        if (folder / CONFIG).exists():
            again = ["--resume", str(folder), *(["--ray", ray] if ray else [])]
            typer.echo(f"Stopped. To go on: petri tournament {shlex.join(again)}", err=True)
        raise typer.Exit(130) from None
    for pairing in summary["pairings"]:
        if 2 * pairing["distinct_games"] < pairing["games"]:
            typer.echo(
                f"warning: only {pairing['distinct_games']} of {pairing['games']} games of "
                f"{' against '.join(pairing['agents'])} differ, so the intervals are too narrow",
                err=True,
            )
    if as_json:
        print_json(summary | {"folder": str(folder)})
    else:
        _print(summary, folder)


def _print(summary: dict[str, Any], folder: Path) -> None:
    rows = [
        (row["name"], round(row["elo"]), "{} to {}".format(*map(round, row["interval"])), f"{row['score']:.3f}")
        for row in summary["agents"]
    ]
    print_table(("agent", "Elo", "95% interval", "score"), rows)
    typer.echo(f"{summary['games']:,} games, {summary['distinct_games']:,} distinct; {summary['anchor']} is rated 0")
    for cycle in summary["cycles"][:_MOST_CYCLES]:
        chain = " beats ".join([*cycle["agents"], cycle["agents"][0]])
        typer.echo(f"Cycle: {chain}" + ("" if cycle["clear"] else " (may be chance)"))
    if (more := len(summary["cycles"]) - _MOST_CYCLES) > 0:
        typer.echo(f"ratings.json lists {more} more.")
    elif not summary["cycles"]:
        typer.echo("No cycles.")
    typer.echo(f"{folder} holds ratings.json, cross_table.csv and ratings.png.")
