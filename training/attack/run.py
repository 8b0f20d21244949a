"""Train several attackers against an agent, try them beside the built-in agents, and play the best in new games."""

import json
import os
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from petri.agents.spec import AgentSpec
from petri.compiled.rng import check_seed
from petri.compiled.threads import cores
from petri.core.checks import check_count
from petri.core.game import Game
from petri.core.registry import make_game
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError
from petri.evaluation.benchmark import BenchmarkLike, default_attack, load_benchmark
from petri.evaluation.match import MAX_GAMES
from petri.evaluation.results import Results
from petri.files.schema import validate
from petri.files.storage import other_work, write_atomically
from petri.jobs.runner import start_runner

from .. import given
from ..config import MAX_STEPS
from ..run.folder import RunFolder
from ..sweep.config import Plan, load_sweep
from ..sweep.folder import PLAN as SWEEP_PLAN
from ..sweep.folder import read_plan
from ..sweep.run import train_plan
from .folder import ATTACKERS, GAMES, PLAN, RESULT, AttackPlan, plan_file, read_attack, read_result
from .judge import Judge
from .recipes import attackers, usual_steps


def run_attack(
    game: str | Game,
    agent: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    steps: int | None = None,
    games: int = GAMES,
    seed: int = 0,
    fresh: bool = False,
    benchmark: BenchmarkLike = None,
    workers: int | None = None,
    ray: str | None = None,
    trust: bool = False,
    quiet: bool = False,
    **parameters: Any,
) -> Results:
    """Find what an opponent can score against an agent in a game for two sides. Returns a row for each that was tried.

    `result["score"]` is the best one's, in games that had no part in picking it. It is a lower bound.
    `result["fresh"]` has the fresh learner's score and curve, which tell weaker agents apart.

    Args:
        game: a name or a Game. `parameters`, such as `variant`, are those of `make_game`.
        agent: whatever `load_agent` takes.
        out: a folder for the attackers, the best one, its replays and `attack.json`: new, empty, or with the same
            attack, which then goes on.
        steps: for each attacker. The default suits the size of the game.
        games: in the final match.
        fresh: train and play only the fresh learner.
        benchmark: a name or a file, whose `attack` table says how to attack.
        workers: how many cores to use, all by default.
        ray: the address of a Ray cluster on which to train the attackers.
    """
    game, seed, games = make_game(game, **parameters), check_seed(seed), check_count("games", games, 2, MAX_GAMES)
    if game.num_teams != 2:
        raise InvalidInputError(f"an attack needs a game for two sides, and this one has {game.num_teams}")
    if benchmark is not None:
        attack = load_benchmark(benchmark, trust=trust).attack
    else:  # One that was begun goes on as it began, whatever the default has become.
        attack = read_attack(Path(out)).attack if out and plan_file(Path(out)).exists() else default_attack()
    steps = check_count("steps", usual_steps(game, attack) if steps is None else steps, 1, MAX_STEPS)
    victim = AgentSpec.parse(given.agent_names([agent])[0]).pinned()
    about = {"agent": str(victim), "fingerprint": victim.fingerprint(), "steps": steps, "games": games + games % 2}
    about |= {"seed": seed, "fresh": fresh, "attack": attack}
    plan = validate(AttackPlan, GameSpec.of(game).stored() | about, "")
    with tempfile.TemporaryDirectory(prefix="petri-") if out is None else nullcontext(out) as folder:
        summary = _carry_out(plan, game, Path(folder), workers, ray, trust, quiet)
    return Results(summary["trials"], summary | {"kept": out and summary["kept"]})


def resume_attack(
    folder: str | os.PathLike[str],
    *,
    workers: int | None = None,
    ray: str | None = None,
    trust: bool = False,
    quiet: bool = False,
) -> Results:
    """Do what an attack's folder has not finished, and end as `run_attack` does. Code to import needs `trust`."""
    plan = read_attack(folder := Path(folder)).resolved()
    if (summary := read_result(folder)) is None:
        if AgentSpec.parse(plan.agent).runs_code and not trust:
            raise InvalidInputError(
                f"{folder} imports {plan.agent}, which runs code. If you trust it, pass --trust (trust=True)"
            )
        now = {"fingerprint": AgentSpec.parse(plan.agent).fingerprint(), "games": plan.games or GAMES}
        summary = _carry_out(plan.model_copy(update=now), plan.make_stored_game(), folder, workers, ray, trust, quiet)
    return Results(summary["trials"], summary)


def _carry_out(
    plan: AttackPlan, game: Game, folder: Path, workers: int | None, ray: str | None, trust: bool, quiet: bool
) -> dict[str, Any]:
    """What `attack.json` holds."""
    with start_runner(workers, ray, quiet=quiet) as runner:
        if not runner.claim(plan_file(folder)):
            stored = read_attack(folder)
            if stored.agent == plan.agent and stored.fingerprint not in (None, plan.fingerprint):
                raise InvalidInputError(f"{folder} was begun before {plan.agent} changed; choose another folder")
            if not plan.is_same(stored):
                raise other_work(folder)
            if summary := read_result(folder):
                return summary
        AgentSpec.parse(plan.agent).load(plan.seed, trust=trust).check(game)
        sweep = _attackers(plan, game, folder / ATTACKERS)
        write_atomically(folder / PLAN, plan.model_dump_json(indent=1).encode())
        try:
            runs = train_plan(sweep, folder / ATTACKERS, runner, trust)
        finally:
            if not (folder / ATTACKERS / SWEEP_PLAN).exists():  # It could not begin, so leave the folder free.
                (folder / PLAN).unlink()
        runner.check()
        labels = [f"{'warm' if it.checked.start_from else 'fresh'}-{n}" for n, it in enumerate(sweep.cells, 1)]
        trained = {label: RunFolder(folder / ATTACKERS / row["run"]) for label, row in zip(labels, runs, strict=True)}
        summary = Judge(plan, game, folder, runner, workers or cores(), trust).summary(trained)
        summary["steps"] = sum(row["trained"] for row in runs)
        write_atomically(folder / RESULT, (text := json.dumps(summary, indent=1)).encode())
        return dict(json.loads(text))


def _attackers(plan: AttackPlan, game: Game, folder: Path) -> Plan:
    """Those that have begun keep their configs, unless these name other code."""
    configs = attackers(game, plan.agent, plan.steps, plan.attack)
    sweep = load_sweep({"configs": [next(configs)] if plan.fresh else list(configs), "seeds": [plan.seed]})
    stored = read_plan(folder) if (folder / SWEEP_PLAN).exists() else sweep
    return stored if stored.names == sweep.names else sweep
