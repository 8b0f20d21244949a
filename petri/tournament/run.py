"""Run a tournament in a folder, or go on with one."""

import contextlib
import itertools
import json
from pathlib import Path
from typing import Any

from petri.agents.loading import load_agent
from petri.agents.names import runs_code
from petri.errors import InvalidInputError, PetriError, require
from petri.files.storage import claim_folder, write_atomically, write_yaml
from petri.jobs.pool import Failure, Processes, Workers, run_jobs
from petri.jobs.progress import progress_bar
from petri.jobs.ray import start_workers
from petri.tournament.config import CONFIG, Pairing, Tournament
from petri.tournament.folder import read_result, read_tournament, write_result
from petri.tournament.playing import PairingResult, cluster_job, local_job, play_pairing, title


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
    config, folder = config.resolved(), Path(out)
    pairings = config.pairings()
    threaded = _check_agents(config, pairings, trust)
    with start_workers(workers, ray) as pool, claim_folder(folder, new=True):
        write_yaml(folder / CONFIG, config.model_dump(mode="json"))
        _play(config, folder, pairings, threaded, pool, trust, quiet)
        return _report(config, folder)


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
    with start_workers(workers, ray) as pool, claim_folder(folder, new=False):
        pairings = [pairing for pairing in config.pairings() if read_result(folder, config, pairing) is None]
        _play(config, folder, pairings, _check_agents(config, pairings, trust), pool, trust, quiet)
        return _report(config, folder)


def _check_agents(config: Tournament, pairings: list[Pairing], trust: bool) -> set[int]:
    """Fail now, rather than hours in, if anything is missing. Returns the agents that can share threads."""
    require("A tournament", "plot", "matplotlib", "scipy")
    game, threaded = config.make_game(), set()
    for index in sorted({index for pairing in pairings for index in pairing}):
        agent = load_agent(config.agents[index], config.seed, trust=trust)
        agent.check(game)
        if agent.thread_safe:
            threaded.add(index)
    return threaded


def _play(
    config: Tournament,
    folder: Path,
    pairings: list[Pairing],
    threaded: set[int],
    workers: Workers,
    trust: bool,
    quiet: bool,
) -> None:
    if isinstance(workers, Processes):
        cores = int(workers.cores)
        here = [pairing for pairing in pairings if threaded.issuperset(pairing)]
        apart = [pairing for pairing in pairings if not threaded.issuperset(pairing)]
        jobs = [local_job(config, pairing, trust, max(1, cores // len(apart))) for pairing in apart]
    else:
        cores, here, jobs = 1, [], [cluster_job(config, pairing, trust) for pairing in pairings]
    done, failures = itertools.count(1), []
    with progress_bar(len(pairings), "pairings", not quiet) as bar:

        def keep(result: PairingResult) -> None:
            write_result(folder, config, result)
            bar.say(f"{next(done)}/{len(pairings)}: {title(config, result.pairing)}")
            bar.advance()

        for pairing in here:
            keep(play_pairing(config, pairing, trust, cores))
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
