"""Run a tournament in a folder, or go on with one."""

import contextlib
import itertools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from petri.agents.loading import load_agent
from petri.agents.names import runs_code
from petri.core.registry import full_name, plugins
from petri.errors import InvalidInputError, PetriError, require
from petri.files.storage import claim_folder, write_atomically, write_yaml
from petri.jobs.pool import Failure, Processes, Workers, run_jobs
from petri.jobs.progress import progress_bar
from petri.jobs.ray import start_workers
from petri.tournament.config import CONFIG, Pairing, Tournament, is_object, shown_name
from petri.tournament.folder import read_result, read_tournament, write_result
from petri.tournament.playing import PairingResult, cluster_job, local_job, play_pairing, title

_IN_MAIN = re.compile(r"(^|=)\s*__main__:")


def run_tournament(
    config: Tournament,
    out: str | Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    trust: bool = False,
    quiet: bool = False,
) -> dict[str, Any]:
    """Play every pairing, write the results to a new or empty folder, and return what `ratings.json` holds.

    `workers` is how many cores to use, all by default, and `ray` the address of a Ray cluster to play on.
    The results depend on neither.
    """
    return play_in_folder(config, Path(out), {}, new=True, workers=workers, ray=ray, trust=trust, quiet=quiet)


def resume_tournament(
    folder: str | Path, *, workers: int | None = None, ray: str | None = None, trust: bool = False, quiet: bool = False
) -> dict[str, Any]:
    """Play the pairings that a folder lacks, and finish as `run_tournament` does."""
    folder = Path(folder)
    config = read_tournament(folder)
    if not trust and (code := next(filter(runs_code, config.agents), None)):
        raise InvalidInputError(
            f"{folder} needs the agent {code}, and importing it runs code. If you trust it, pass --trust (trust=True)"
        )
    return play_in_folder(config, folder, {}, new=False, workers=workers, ray=ray, trust=trust, quiet=quiet)


def play_in_folder(
    config: Tournament,
    folder: Path,
    objects: Mapping[str, Any],
    *,
    new: bool,
    workers: int | None,
    ray: str | None,
    trust: bool,
    quiet: bool,
) -> dict[str, Any]:
    """Begin a tournament, or go on with the same one. `objects` has the agents that no name can load."""
    require("A tournament", "plot", "matplotlib", "scipy")
    config = config.resolved() if new else _stored(config, folder)
    pairings = [pairing for pairing in config.pairings() if new or read_result(folder, config, pairing) is None]
    threaded = _check_agents(config, pairings, objects, trust)
    with start_workers(workers, ray) as pool, claim_folder(folder, new=new):
        if new:
            write_yaml(folder / CONFIG, config.model_dump(mode="json"))
        _play(config, folder, pairings, objects, threaded, pool, trust, quiet)
        return _report(config, folder)


def _stored(config: Tournament, folder: Path) -> Tournament:
    stored = read_tournament(folder)
    if config.model_copy(update={"seating": stored.seating}).resolved() != stored.resolved():
        raise InvalidInputError(f"{folder} was begun with another game, other agents or other settings")
    return stored


def _check_agents(config: Tournament, pairings: list[Pairing], objects: Mapping[str, Any], trust: bool) -> set[int]:
    """Fail now, rather than hours in, if anything is missing. Returns the agents that can share threads."""
    game, threaded = config.make_game(), set()
    for index in sorted({index for pairing in pairings for index in pairing}):
        name = config.agents[index]
        if is_object(name) and name not in objects:
            raise InvalidInputError(
                f"the agent {shown_name(name)} was a Python object, which no name can load; "
                "give it to petri.play_tournament again, with the same out and resume=True"
            )
        agent = load_agent(objects.get(name, name), config.seed, trust=trust)
        agent.check(game)
        if agent.thread_safe:
            threaded.add(index)
    return threaded


def _only_here(config: Tournament) -> set[int]:
    """The agents that no other process could make: all of them, if it could not make the game."""
    if full_name(config.game, config.game_version) not in plugins("petri.games"):
        return set(range(len(config.agents)))
    return {place for place, name in enumerate(config.agents) if is_object(name) or _IN_MAIN.search(name)}


def _play(
    config: Tournament,
    folder: Path,
    pairings: list[Pairing],
    objects: Mapping[str, Any],
    threaded: set[int],
    workers: Workers,
    trust: bool,
    quiet: bool,
) -> None:
    local, only_here = isinstance(workers, Processes), _only_here(config)
    cores = int(workers.cores) if local else 1
    here = {pairing: None for pairing in pairings if only_here & {*pairing} or (local and threaded >= {*pairing})}
    apart = [pairing for pairing in pairings if pairing not in here]
    jobs = [
        local_job(config, pairing, trust, max(1, cores // len(apart))) if local else cluster_job(config, pairing, trust)
        for pairing in apart
    ]
    done, failures = itertools.count(1), []
    with progress_bar(len(pairings), "pairings", not quiet) as bar:

        def keep(result: PairingResult) -> None:
            write_result(folder, config, result)
            bar.say(f"{next(done)}/{len(pairings)}: {title(config, result.pairing)}")
            bar.advance()

        for pairing in here:
            keep(play_pairing(config, pairing, trust, cores, objects))
        with contextlib.closing(run_jobs(jobs, workers, bar.say)) as outcomes:
            for index, outcome in outcomes:
                if isinstance(outcome, Failure):
                    failures.append(f"{jobs[index].name}: {outcome.cause}")
                    bar.say(f"{next(done)}/{len(pairings)}: {jobs[index].name} failed: {outcome.headline}")
                    bar.advance()
                else:
                    keep(outcome)
    if failures:
        raise PetriError(
            f"{len(failures)} of {len(pairings)} pairings failed, and the others are saved in {folder} for --resume. "
            f"The first was {failures[0]}"
        )


def _report(config: Tournament, folder: Path) -> dict[str, Any]:
    from petri.tournament.plot import plot_png
    from petri.tournament.report import cross_table_csv, summarise

    results = [result for pairing in config.pairings() if (result := read_result(folder, config, pairing))]
    summary = summarise(config, results)
    write_atomically(folder / "ratings.json", json.dumps(summary, indent=2, allow_nan=False).encode())
    write_atomically(folder / "cross_table.csv", cross_table_csv(summary))
    write_atomically(folder / "ratings.png", plot_png(summary))
    return summary
