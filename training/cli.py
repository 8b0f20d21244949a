"""`petri train` and `petri study`."""

import functools
import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from petri.cli.options import AsJson, print_json
from petri.cli.resuming import Out, Ray, Resume, Trust, Workers, resume_line, stoppable, work_to_do
from petri.core.registry import full_name, make_game
from petri.errors import InvalidInputError, require

from .plugin import require_training

if TYPE_CHECKING:
    from .config import Config


def train(
    config: Annotated[str | None, typer.Argument(help="A YAML file, or a ready config's name.")] = None,
    settings: Annotated[list[str] | None, typer.Argument(help="key=value, such as steps=2e6 or league.past=0.")] = None,
    out: Out = None,
    resume: Resume = None,
    trust: Trust = False,
) -> None:
    """Train an agent, and write its config, metrics and checkpoints to a run folder."""
    require_training("Training")
    from .run import loop
    from .run.folder import RunFolder
    from .run.loading import load_config
    from .run.workers import follow_if_launched

    follow_if_launched()
    loaded, folder = work_to_do("run", config, settings, out, resume, functools.partial(load_config, trust=True))
    with stoppable(RunFolder(folder).config, resume_line("train", folder, trust=trust)):
        result = loop.resume(folder, trust=trust) if loaded is None else loop.train(loaded, folder, trust=trust)
    stored = RunFolder(folder).read_config()
    if not result.finished:
        again = resume_line("train", folder, trust=trust or stored.code is not None)
        typer.echo(f"Stopped and saved at step {result.steps:,}. To go on: {again}")
        raise typer.Exit(130)
    typer.echo(f"Trained for {result.steps:,} steps in {result.seconds:.0f} s. The agent {folder} scored:")
    for name, score in result.scores.items():
        low, high = result.intervals[name]
        games = f"{stored.evaluation.games:,} games; 95% interval {low:.3f} to {high:.3f}"
        typer.echo(f"  {score:.3f} against {name.removeprefix('score/')} ({games})")
    typer.echo("Try next:")
    typer.echo("\n".join(f"  {shlex.join(['petri', *words])}" for words in _next_commands(stored, folder)))


def _next_commands(config: "Config", folder: Path) -> list[list[str]]:
    from .checkpoint import read

    game, name, metadata = config.games()[0], full_name(config.game, config.game_version), read(folder)[0]
    preset = make_game(name, variant=config.variant).parameters()
    options = ["--variant", config.variant] if config.variant else []
    for key, value in game.parameters().items():
        options += ["--set", f"{key}={json.dumps(value)}"] * (value != preset[key])
    options += ["--trust"] * (metadata.network.is_imported or metadata.play == "algorithm")
    agent = str(folder) if len(folder.parts) > 1 else f"./{folder}"  # It might be named like a built-in agent.
    teams = game.num_teams
    return [
        ["match", name, agent, *["heuristic"] * (teams - 1), "--games", str(_games(teams)), *options],
        ["play", name, *[agent] * (game.players - 1), *options],
        ["report", agent, "--out", str(folder / "curves.png")],
    ]


def _games(seats: int) -> int:
    """About a thousand, which every seat gets an equal share of."""
    return 1000 if seats == 2 else 1680


def study(
    config: Annotated[str | None, typer.Argument(help="A training config, or a ready study's name.")] = None,
    settings: Annotated[list[str] | None, typer.Argument(help="key=value, as in lr=1e-3 or grid.epochs=[1,2].")] = None,
    benchmark: Annotated[str | None, typer.Option(help="v2, or the TOML file of your own.")] = None,
    tasks: Annotated[str | None, typer.Option(help="core, the default; all; or names with commas.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="How many to train. The default is the benchmark's.")] = None,
    attacks: Annotated[int | None, typer.Option(min=0, help="How many of them to attack. The default is 3.")] = None,
    method: Annotated[str | None, typer.Option(help="The name to show.")] = None,
    track: Annotated[str | None, typer.Option(help="observation or features. The config tells it.")] = None,
    simulated_steps: Annotated[int | None, typer.Option(min=0, help="A run's, if your algorithm searches.")] = None,
    tuning_trials: Annotated[int | None, typer.Option(min=0, help="How many settings were tried.")] = None,
    out: Out = None,
    resume: Resume = None,
    workers: Workers = None,
    ray: Ray = None,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Train, score and attack a method on the benchmark's tasks, and put it beside the reference results."""
    require_training("A study")
    require("A study", "plot", "matplotlib", "scipy")
    from .report.comparison import compare
    from .report.scoreboard import print_comparison, write_comparison
    from .study.plan import Study, plan_study
    from .study.results import STUDY
    from .study.study import resume_study, run_study

    options: dict[str, Any] = {"tasks": tasks, "seeds": seeds, "attacks": attacks, "method": method, "track": track}
    options |= {"benchmark": benchmark, "simulated_steps": simulated_steps, "tuning_trials": tuning_trials}
    options = {key: value for key, value in options.items() if value is not None}
    if resume is not None and config is None and options:
        raise InvalidInputError(f"a resumed study keeps its {next(iter(options))}; to change that, begin another")

    def load(name: str, overrides: dict[str, Any]) -> Study:
        if tuning_trials is not None:
            overrides["tuning_trials"] = options.pop("tuning_trials")
        return plan_study(name, overrides, trust=trust, **options)

    plan, folder = work_to_do("study", config, settings, out, resume, load)
    with stoppable(folder / STUDY, resume_line("study", folder, ray, trust or (plan is not None and plan.runs_code))):
        if plan is None:
            resume_study(folder, workers=workers, ray=ray, trust=trust)
        else:
            run_study(plan, folder, workers=workers, ray=ray)
    write_comparison(comparison := compare([folder]), folder / "report", "png")
    if as_json:
        print_json(comparison | {"folder": str(folder)})
    else:
        print_comparison(comparison)
        typer.echo(f"The tables and the figures are in {folder / 'report'}.")
