"""`petri tune`."""

import functools
import shlex
from typing import Annotated, Any

import typer

from petri.cli.options import AsJson, print_json, print_table
from petri.cli.resuming import Out, Ray, Resume, Trust, Workers, resume_line, stoppable, work_to_do
from petri.errors import InvalidInputError

from ..plugin import require_training


def tune(
    config: Annotated[str | None, typer.Argument(help="A training config, or a ready study's name.")] = None,
    settings: Annotated[
        list[str] | None, typer.Argument(help="key=value, which is then not tuned, or search_space.epochs=[1,2].")
    ] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="How many settings to try. The default is 40.")] = None,
    tasks: Annotated[str | None, typer.Option(help="Names with commas. The default is the config's game.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="v2, or the TOML file of your own.")] = None,
    track: Annotated[str | None, typer.Option(help="observation or features. The config tells it.")] = None,
    finalists: Annotated[int | None, typer.Option(min=1, help="How many to run again. The default is 4.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="On how many new seeds. The default is 3.")] = None,
    at_once: Annotated[int | None, typer.Option(min=1, help="Trials under way together. The default is 4.")] = None,
    out: Out = None,
    resume: Resume = None,
    workers: Workers = None,
    ray: Ray = None,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Search for a config's settings, and write the best as a config to train or study."""
    require_training("Tuning")
    from .output import FIGURE, TABLE
    from .plan import PLAN, plan_tuning
    from .run import resume_tuning, run_tuning

    options: dict[str, Any] = {"trials": trials, "tasks": tasks, "benchmark": benchmark, "track": track}
    options |= {"finalists": finalists, "seeds": seeds, "at_once": at_once}
    options = {key: value for key, value in options.items() if value is not None}
    if resume is not None and config is None and (kept := [key for key in options if key != "trials"]):
        raise InvalidInputError(f"with --resume alone, a tuning keeps its {kept[0]}; only --trials may change")
    load = functools.partial(plan_tuning, trust=trust, **options)
    plan, folder = work_to_do("tuning", config, settings, out, resume, load)
    with stoppable(folder / PLAN, resume_line("tune", folder, ray, trust or (plan is not None and plan.runs_code))):
        if plan is None:
            found = resume_tuning(folder, trials=trials, workers=workers, ray=ray, trust=trust)
        else:
            found = run_tuning(plan, folder, workers=workers, ray=ray, trust=trust)
    if as_json:
        print_json(found)
        return
    _print(found)
    use = shlex.join(["petri", "study" if found["benchmark"] else "train", found["config"]])
    typer.echo(f"{folder} holds {TABLE} and {FIGURE}. To use the settings: {use}")


def _print(found: dict[str, Any]) -> None:
    """A column for each finalist, the chosen one first, and one for the config's own settings."""
    shown = [found["trials"][trial] for trial in dict.fromkeys([*found["finalists"], 0])]

    def figures(key: str) -> list[str]:
        return ["" if row[key] is None else f"{row[key]:.3f}" for row in shown]

    rows = [["merit on new seeds", *figures("final_merit")], ["merit in its trial", *figures("merit")]]
    rows += [["CPU seconds", *(row["cpu_seconds"] or "" for row in shown)]]
    rows += [[key, *(str(row["settings"][key]) for row in shown)] for key in found["settings"]]
    print_table(["", *(f"trial {row['trial']}" for row in shown)], rows)
    failed = sum(row["status"] == "failed" for row in found["trials"])
    typer.echo(f"Trial {found['best']} is chosen, of {len(found['trials']):,}; {failed:,} failed.")
