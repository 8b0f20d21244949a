"""`petri train`."""

from pathlib import Path
from typing import Annotated

import typer

from petri.errors import InvalidInputError
from petri.files.storage import unused_folder
from petri.files.yaml import parse_settings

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
    from .config import load_config

    if config is None and resume is None:
        raise InvalidInputError("give a config to train, or --resume DIR; `petri list` shows the ready configs")
    if resume is not None and config is not None and "=" in config and not Path(config).exists():
        raise InvalidInputError(f"a resumed run keeps its config; to change {config}, begin anew with start_from")
    loaded = None if config is None else load_config(config, parse_settings(settings or []))
    if resume is not None and out is not None and out.resolve() != resume.resolve():
        raise InvalidInputError("a resumed run stays in its folder, so --out cannot name another")
    if resume is not None and loaded is not None and loaded.resolved() != load_config(resume / "config.yaml"):
        raise InvalidInputError(f"{resume} was begun with another config; leave the config out to go on with its own")
    from .run import loop

    if resume is not None:
        result = loop.resume(resume, trust=trust)
    elif loaded is not None:
        result = loop.train(loaded, out or unused_folder(str(config)), trust=trust)
    if not result.finished:
        typer.echo(f"Stopped and saved at step {result.steps:,}. To go on: petri train --resume {result.folder}")
        raise typer.Exit(130)
    scores = ", ".join(f"{score:.3f} against {name.removeprefix('score/')}" for name, score in result.scores.items())
    typer.echo(
        f"Trained for {result.steps:,} steps in {result.seconds:.0f} s. The agent {result.folder} scored {scores}."
    )
