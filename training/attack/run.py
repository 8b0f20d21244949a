"""Train several attackers against an agent, try them beside the built-in agents, and play the best in new games."""

import json
import os
import shutil
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from petri.agents.base import Agent
from petri.agents.loading import load_agent
from petri.agents.names import agent_path, pinned, split_options
from petri.compiled.rng import check_seed, spawn
from petri.compiled.threads import cores
from petri.core.checks import check_count
from petri.core.game import Game
from petri.core.registry import make_game
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError, PetriError
from petri.evaluation.match import MAX_GAMES, Match, play_match
from petri.evaluation.replay import record_match
from petri.evaluation.results import Results
from petri.files.storage import claim_folder, write_atomically

from .. import given
from ..agents.best import shipped_file
from ..config import MAX_STEPS
from ..run.folder import RunFolder
from ..sweep.config import load_sweep
from ..sweep.run import run_sweep
from .recipes import SHIPPED_ATTACKER, attackers, usual_steps

VERSION = 1
_BUILT_IN = ("careful", "heuristic", "mcts:32")
_TRIAL_GAMES = 400
_REPLAYS = 4


def run_attack(
    game: str | Game,
    agent: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    steps: int | None = None,
    games: int = 2000,
    seed: int = 0,
    workers: int | None = None,
    trust: bool = False,
    quiet: bool = False,
    **parameters: Any,
) -> Results:
    """Find what an opponent can score against an agent in a game for two sides. Returns a row for each that was tried.

    `result["score"]` is the best one's, in games that had no part in picking it. It is a lower bound.

    Args:
        game: a name or a Game. `parameters`, such as `variant`, are those of `make_game`.
        agent: whatever `load_agent` takes.
        out: a new or empty folder for the attackers, the best one, its replays and `attack.json`.
        steps: for each of the two attackers. The default suits the size of the game.
        games: in the final match.
        workers: how many cores to use, all by default.
    """
    game, seed, games = make_game(game, **parameters), check_seed(seed), check_count("games", games, 2, MAX_GAMES)
    if game.num_teams != 2:
        raise InvalidInputError(f"an attack needs a game for two sides, and this one has {game.num_teams}")
    steps = check_count("steps", usual_steps(game) if steps is None else steps, 1, MAX_STEPS)
    name, victim = pinned(given.agent_names([agent])[0]), load_agent(agent, seed, trust=trust)
    victim.check(game)
    plan = load_sweep({"configs": list(attackers(game, name, steps)), "seeds": [seed]})
    trial_seed, final_seed = spawn(seed, 2, stream=9).tolist()

    def match(attacker: str, count: int, match_seed: int) -> Match:
        players: list[Agent] = [load_agent(attacker, seed, trust=trust), victim]
        return play_match(game, players, count + count % 2, match_seed, threads=workers or cores())

    with (
        tempfile.TemporaryDirectory(prefix="petri-") if out is None else nullcontext(out) as place,
        claim_folder(folder := Path(place), new=True),
    ):
        offered = {"planner:100": game.turns, f"{SHIPPED_ATTACKER}+search:0": shipped_file(SHIPPED_ATTACKER, game)}
        candidates = {rival: rival for rival in (*_BUILT_IN, *filter(offered.get, offered))}
        runs = run_sweep(plan, folder / "attackers", workers=workers, trust=trust, quiet=quiet)
        for cell, row in zip(plan.cells, runs, strict=True):
            if row["status"] != "finished":
                raise PetriError(f"the attacker {row['run']} failed: {row['error']}")
            label = ("warm" if cell.config["start_from"] else "fresh") + "-" + cell.name.rpartition("-")[2]
            weights = RunFolder(folder / "attackers" / row["run"]).best
            candidates |= {label + option: f"{weights}{option}" for option in ("", "+greedy")}
        trials = {label: match(it, min(games, _TRIAL_GAMES), trial_seed) for label, it in candidates.items()}
        best = max(trials, key=lambda label: trials[label].score())
        final = match(candidates[best], games, final_seed)

        record_match(game, Match((best, victim.name), final.games), folder / "replays", limit=_REPLAYS)
        kept, (path, options) = candidates[best], split_options(candidates[best])
        if agent_path(kept):
            kept = "+".join([str(shutil.copy(path, folder / "attacker.safetensors")), *options])
        rows = [{"attacker": label, **_outcome(trial)} for label, trial in trials.items()]
        summary = {"version": VERSION, **GameSpec.of(game).stored(), "agent": victim.name, "seed": seed}
        summary |= {"steps": sum(row["trained"] for row in runs), "attacker": best, "kept": out and kept}
        summary |= _outcome(final) | {"trials": rows}
        write_atomically(folder / "attack.json", json.dumps(summary, indent=1).encode())
    return Results(rows, summary)


def _outcome(match: Match) -> dict[str, Any]:
    summary = match.summary()
    own = {key: value for key, value in summary["agents"][0].items() if key != "name"}
    return {"games": summary["games"], "distinct_games": summary["distinct_games"], **own}
