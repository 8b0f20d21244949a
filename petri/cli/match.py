"""`petri match`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from petri.agents.loading import load_agent
from petri.cli.options import (
    RESULT_COLUMNS,
    AsJson,
    GameName,
    Seed,
    Settings,
    Threads,
    Trust,
    Variant,
    chosen_game,
    print_json,
    print_table,
    result_cells,
)
from petri.compiled.threads import cores
from petri.core.game import Game
from petri.errors import InvalidInputError
from petri.evaluation.match import MAX_GAMES, Match, play_match
from petri.evaluation.replay import record_match
from petri.jobs.progress import progress_bar

Agents = Annotated[list[str], typer.Argument(help="One for each seat: a name, a run folder or a checkpoint.")]
Games = Annotated[int, typer.Option(min=1, max=MAX_GAMES)]


def play(game: Game, agents: list[str], games: int, seed: int, threads: int | None, trust: bool) -> Match:
    players = [load_agent(name, seed, trust=trust) for name in agents]
    with progress_bar(games, "games") as bar:
        return play_match(game, players, games, seed, threads=threads or cores(), progress=bar.advance)


def _check_folder(folder: Path) -> None:
    """Before the games are played, which may take long."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InvalidInputError(f"cannot write replays to {folder}: {nearest} is not a folder that may be written to")
    if any(folder.glob("game-*.json")):
        raise InvalidInputError(f"{folder} already holds replays, which are never overwritten; choose another folder")


def match(
    game: GameName,
    agents: Agents,
    variant: Variant = None,
    settings: Settings = None,
    games: Games = 200,
    seed: Seed = 0,
    threads: Threads = None,
    trust: Trust = False,
    record: Annotated[Path | None, typer.Option(help="A folder to write each game to, as a replay.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play agents against each other, with rotating seats. A win scores 1 and a draw ½."""
    chosen = chosen_game(game, variant, settings, len(agents))
    if record is not None:
        _check_folder(record)
    result = play(chosen, agents, games, seed, threads, trust)
    if record is not None:
        record_match(chosen, result, record)
    summary = result.summary()
    if 2 * result.distinct_games < games:
        typer.echo(
            f"warning: only {result.distinct_games} of {games} games differ, so the intervals are too narrow", err=True
        )
    if as_json:
        print_json(summary)
        return
    print_table(("agent", *RESULT_COLUMNS), [(row["name"], *result_cells(row)) for row in summary["agents"]])
    typer.echo(f"{games} games, {result.distinct_games} distinct")
