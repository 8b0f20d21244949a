"""`petri train`."""

from pathlib import Path
from typing import Annotated

import typer

from .plugin import require_training


def train(
    config: Annotated[str | None, typer.Argument(help="A YAML file, or a ready config's name.")] = None,
    settings: Annotated[list[str] | None, typer.Argument(help="key=value, such as steps=2e6 or league.past=0.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new or empty folder. The default is under runs/.")] = None,
    resume: Annotated[Path | None, typer.Option(help="Go on with this run from its last checkpoint.")] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Let a run or a checkpoint import the code it names.")] = False,
) -> None:
    """Train an agent, and write its config, metrics and checkpoints to a run folder."""
    require_training("Training")
    from petri.cli.resuming import work_to_do

    from .config import load_config
    from .run.folder import RunFolder

    loaded, folder = work_to_do(
        "run", config, settings, out, resume, load_config, lambda at: RunFolder(at).read_config()
    )
    from .run import loop

    result = loop.resume(folder, trust=trust) if loaded is None else loop.train(loaded, folder, trust=trust)
    if not result.finished:
        typer.echo(f"Stopped and saved at step {result.steps:,}. To go on: petri train --resume {result.folder}")
        raise typer.Exit(130)
    scores = ", ".join(f"{score:.3f} against {name.removeprefix('score/')}" for name, score in result.scores.items())
    typer.echo(
        f"Trained for {result.steps:,} steps in {result.seconds:.0f} s. The agent {result.folder} scored {scores}."
    )
