"""`petri soak`."""

from typing import Annotated

import typer

from petri.agents.loading import load_agent
from petri.cli.options import AsJson, GameName, Seed, Settings, Trust, Variant, chosen_game, print_json
from petri.compiled.rng import check_seed, spawn
from petri.jobs.progress import progress_bar
from petri.testing.soak import DifferenceError, Tally
from petri.testing.soak import soak as play

_MIXED = ["careful"] * 6 + ["heuristic", "random"]
"""Careful play builds things. The others add attacks, and the sacrifices and redraws that it never makes."""
_SECONDS = 60

Agents = Annotated[
    list[str] | None,
    typer.Option("--agent", help="May be repeated: one is drawn for each step. The default is mostly careful."),
]
Games = Annotated[int | None, typer.Option(min=1, help="Stop after this many games.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Stop after this many steps.")]
Seconds = Annotated[float | None, typer.Option(help=f"Stop after this long. With no limit at all, it is {_SECONDS}.")]
InBatch = Annotated[bool, typer.Option("--batch", help="Check invariants in a batch, in place of the reference.")]


def soak(
    game: GameName,
    variant: Variant = None,
    settings: Settings = None,
    agents: Agents = None,
    games: Games = None,
    steps: Steps = None,
    seconds: Seconds = None,
    batch: InBatch = False,
    seed: Seed = 0,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Play a game's engine against its reference. A difference ends in status 1, with the game that shows it."""
    chosen, names = chosen_game(game, variant, settings), agents or _MIXED
    seeds = spawn(check_seed(seed), len(names)).tolist()
    players = [load_agent(name, own, trust=trust) for name, own in zip(names, seeds, strict=True)]
    if games is None and steps is None and seconds is None:
        seconds = _SECONDS
    played, difference, status = Tally(), None, 0

    def note(tally: Tally, share: float) -> None:
        nonlocal played
        played = tally
        bar.show(int(100 * share))

    try:
        with progress_bar(100, "per cent") as bar:
            play(
                chosen, agents=players, seed=seed, games=games, steps=steps, seconds=seconds, batch=batch, progress=note
            )
    except DifferenceError as error:
        difference, status = str(error), 1
    except KeyboardInterrupt:
        status = 130

    events = {event: count for event, count in sorted(played.events.items()) if count}
    if as_json:
        print_json({"games": played.games, "steps": played.steps, "events": events, "difference": difference})
    elif difference is not None:
        typer.echo(f"Found a fault after {played.steps:,} steps.\n{difference}")
        typer.echo("To see it, make the game with these parameters, reset it with this seed and take these actions.")
    else:
        verdict = "broke no invariant" if batch else "agree with the reference"
        typer.echo(f"{played.steps:,} steps in {played.games:,} games of {chosen.name} {verdict}.")
        if events:
            typer.echo("They had: " + ", ".join(f"{event} {count:,}" for event, count in events.items()) + ".")
    raise typer.Exit(status)
