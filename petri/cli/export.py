"""`petri export`."""

import io
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from petri.cli.match import Agents, Games, play
from petri.cli.options import GameName, Seed, Settings, Threads, Trust, Variant, chosen_game
from petri.errors import InvalidInputError
from petri.evaluation.export import to_arrays
from petri.files.storage import write_atomically


def export(
    game: GameName,
    agents: Agents,
    out: Annotated[Path, typer.Option(help="A new .npz file.", show_default=False)],
    variant: Variant = None,
    settings: Settings = None,
    observation: Annotated[str | None, typer.Option(help="The view to store. The default is the game's.")] = None,
    games: Games = 200,
    seed: Seed = 0,
    threads: Threads = None,
    trust: Trust = False,
) -> None:
    """Play a match, and store its moves as arrays for imitation and offline learning."""
    chosen = chosen_game(game, variant, settings, len(agents))
    chosen.view(observation)
    if out.exists():
        raise InvalidInputError(f"{out} exists, and is never overwritten")
    arrays, packed = to_arrays(chosen, play(chosen, agents, games, seed, threads, trust), observation), io.BytesIO()
    np.savez_compressed(packed, **arrays)
    write_atomically(out, packed.getvalue())
    typer.echo(f"Wrote {len(arrays['action']):,} moves of {games:,} games to {out}")
