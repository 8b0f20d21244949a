"""`petri attack`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from petri.compiled.threads import MAX_THREADS
from petri.files.storage import unused_folder

from ..plugin import require_training


def attack(
    game: Annotated[str, typer.Argument(help="A game's name; `petri list` shows them.", show_default=False)],
    agent: Annotated[str, typer.Argument(help="A name, a run, a checkpoint or module:Class.", show_default=False)],
    variant: Annotated[str | None, typer.Option(help="A preset, or the path of a layout file.")] = None,
    settings: Annotated[list[str] | None, typer.Option("--set", help="A game parameter as key=value.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="For each attacker. The default suits the game.")] = None,
    games: Annotated[int, typer.Option(min=2, help="In the final match.")] = 2000,
    seed: Annotated[int, typer.Option(help="Decides the attackers and every game.")] = 0,
    out: Annotated[Path | None, typer.Option(help="A new or empty folder. The default is under runs/.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=MAX_THREADS, help="The default is all cores.")] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Let a checkpoint import the code that it names.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Train attackers against an agent, for a lower bound on how exploitable it is."""
    require_training("An attack")
    from petri.cli.options import chosen_game, print_json, print_table

    from .run import run_attack

    chosen = chosen_game(game, variant, settings)
    with unused_folder("attack") if out is None else contextlib.nullcontext(out) as folder:
        result = run_attack(chosen, agent, folder, steps=steps, games=games, seed=seed, workers=workers, trust=trust)
    if 2 * result["distinct_games"] < result["games"]:
        differ = f"only {result['distinct_games']} of {result['games']} games differ"
        typer.echo(f"warning: {differ}, so the interval is too narrow", err=True)
    if as_json:
        print_json(result.summary())
        return
    print_table(("tried", "games", "score"), [(row["attacker"], row["games"], f"{row['score']:.3f}") for row in result])
    low, high = result["interval"]
    seats = ", ".join(f"{seat['score']:.3f} as player_{seat['seat']}" for seat in result["by_seat"])
    typer.echo(
        f"{result['attacker']} scores {result['score']:.3f} against {result['agent']} in {result['games']:,} new games"
    )
    typer.echo(f"(95% interval {low:.3f} to {high:.3f}; {seats}). A better attack may score more.")
    typer.echo(f"The attacker is {result['kept']}, and {folder / 'replays'} has its first games.")
