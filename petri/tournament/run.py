"""Run a tournament in a folder, or go on with one."""

import contextlib
import itertools
import json
from pathlib import Path
from typing import Any

from petri.checks import check_count
from petri.errors import InvalidInputError, require
from petri.loading import load_agent, runs_code
from petri.progress import progress_bar
from petri.storage import claim_folder, write_atomically, write_yaml
from petri.threads import MAX_THREADS, cores
from petri.tournament.config import Pairing, Tournament
from petri.tournament.folder import CONFIG, read_result, read_tournament, write_result
from petri.tournament.playing import play_in_processes, play_pairing


def run_tournament(
    config: Tournament, out: str | Path, *, workers: int | None = None, trust: bool = False, quiet: bool = False
) -> dict[str, Any]:
    """Play every pairing, write the results to a new or empty folder, and return what `ratings.json` holds.

    `workers` is how many cores to use, all by default. The results do not depend on it.
    """
    config, folder, workers = config.resolved(), Path(out), _check_workers(workers)
    pairings = config.pairings()
    threaded = _check_agents(config, pairings, trust)
    with claim_folder(folder, new=True):
        write_yaml(folder / CONFIG, config.model_dump(mode="json"))
        _play(config, folder, pairings, threaded, workers, trust, quiet)
        return _report(config, folder)


def resume_tournament(
    folder: str | Path, *, workers: int | None = None, trust: bool = False, quiet: bool = False
) -> dict[str, Any]:
    """Play the pairings that a folder lacks, and finish as `run_tournament` does."""
    folder, workers = Path(folder), _check_workers(workers)
    config = read_tournament(folder)
    if not trust and (code := next(filter(runs_code, config.agents), None)):
        raise InvalidInputError(
            f"{folder} needs the agent {code}, and importing it runs code. If you trust it, pass --trust (trust=True)"
        )
    with claim_folder(folder, new=False):
        pairings = [pairing for pairing in config.pairings() if read_result(folder, config, pairing) is None]
        _play(config, folder, pairings, _check_agents(config, pairings, trust), workers, trust, quiet)
        return _report(config, folder)


def _check_workers(workers: int | None) -> int:
    return cores() if workers is None else check_count("workers", workers, 1, MAX_THREADS)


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
    workers: int,
    trust: bool,
    quiet: bool,
) -> None:
    here = (play_pairing(config, pairing, trust, workers) for pairing in pairings if threaded.issuperset(pairing))
    apart = play_in_processes(config, [one for one in pairings if not threaded.issuperset(one)], trust, workers)
    with contextlib.closing(apart), progress_bar(len(pairings), "pairings", not quiet) as bar:
        for done, result in enumerate(itertools.chain(here, apart), 1):
            write_result(folder, config, result)
            bar.say(f"{done}/{len(pairings)}: {' against '.join(config.names(result.pairing))}")
            bar.advance()


def _report(config: Tournament, folder: Path) -> dict[str, Any]:
    from petri.tournament.plot import plot_png
    from petri.tournament.report import cross_table_csv, summarise

    results = [result for pairing in config.pairings() if (result := read_result(folder, config, pairing))]
    summary = summarise(config, results)
    write_atomically(folder / "ratings.json", json.dumps(summary, indent=2, allow_nan=False).encode())
    write_atomically(folder / "cross_table.csv", cross_table_csv(summary))
    write_atomically(folder / "ratings.png", plot_png(summary))
    return summary
