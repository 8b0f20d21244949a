"""`petri attack`."""

from typing import Annotated, Any

import typer

from petri.agents.spec import AgentSpec
from petri.cli.options import AsJson, Settings, Variant, chosen_game, print_json, print_table
from petri.cli.resuming import Out, Ray, Resume, Trust, Workers, chosen_folder, resume_line, stoppable
from petri.errors import InvalidInputError

from ..plugin import require_training


def attack(
    game: Annotated[str | None, typer.Argument(help="A game's name; `petri list` shows them.")] = None,
    agent: Annotated[str | None, typer.Argument(help="A name, a run, a checkpoint or module:Class.")] = None,
    variant: Variant = None,
    settings: Settings = None,
    steps: Annotated[int | None, typer.Option(min=1, help="For each attacker. The default suits the game.")] = None,
    games: Annotated[int | None, typer.Option(min=2, help="In the final match. The default is 2,000.")] = None,
    seed: Annotated[int | None, typer.Option(help="Decides the attackers and every game. The default is 0.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Train and play only the fresh learner.")] = False,
    benchmark: Annotated[str | None, typer.Option(help="A benchmark whose way of attacking to use.")] = None,
    out: Out = None,
    resume: Resume = None,
    workers: Workers = None,
    ray: Ray = None,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Train attackers against an agent, for a lower bound on how exploitable it is."""
    require_training("An attack")
    from .folder import PLAN
    from .run import resume_attack, run_attack

    asked = {"variant": variant, "set": settings, "steps": steps, "games": games, "seed": seed, "benchmark": benchmark}
    options: dict[str, Any] = {key: value for key, value in asked.items() if value is not None}
    options |= {"fresh": True} if fresh else {}
    if agent is None and (resume is None or game is not None):
        raise InvalidInputError("give a game and an agent, or --resume DIR")
    if agent is None and options:
        raise InvalidInputError(f"a resumed attack keeps its --{next(iter(options))}; to change that, begin another")
    folder = chosen_folder("attack", "attack", out, resume)
    again = resume_line("attack", folder, ray, trust or (agent is not None and AgentSpec.parse(agent).runs_code))
    with stoppable(folder / PLAN, again):
        if game is None:
            result = resume_attack(folder, workers=workers, ray=ray, trust=trust)
        else:
            chosen = chosen_game(game, options.pop("variant", None), options.pop("set", None))
            result = run_attack(chosen, agent, folder, workers=workers, ray=ray, trust=trust, **options)
    if as_json:
        print_json(result.summary())
        return
    if "fresh" in result.summary():
        _print_learner(result["fresh"])
    print_table(("tried", "games", "score"), [(row["attacker"], row["games"], f"{row['score']:.3f}") for row in result])
    low, high = result["interval"]
    seats = ", ".join(f"{seat['score']:.3f} as player_{seat['seat']}" for seat in result["by_seat"])
    typer.echo(
        f"{result['attacker']} scores {result['score']:.3f} against {result['agent']} in {result['games']:,} new games"
    )
    typer.echo(f"(95% interval {low:.3f} to {high:.3f}; {seats}). A better attack may score more.")
    typer.echo(f"The attacker is {result['kept']}, and {folder / 'replays'} has its first games.")


def _print_learner(fresh: dict[str, Any]) -> None:
    rows = [(f"{point['steps']:,}", fresh["curve_games"], f"{point['score']:.3f}") for point in fresh["curve"]]
    print_table(("the fresh learner's steps", "games", "score"), rows)
    low, high = fresh["interval"]
    typer.echo(f"It ends at {fresh['score']:.3f} ({low:.3f} to {high:.3f}) in {fresh['games']:,} new games.\n")
