"""The benchmark's score as a table."""

from collections.abc import Callable
from typing import Any

from petri.evaluation import benchmark
from petri.evaluation.results import Results


def score(
    agent: Any,
    task: str,
    opponents: list[str] | None = None,
    *,
    threads: int = 1,
    progress: Callable[[int], None] | None = None,
    trust: bool = False,
) -> Results:
    """Score an agent by the benchmark protocol. Returns a row for each opponent.

    Args:
        agent: as `load_agent` takes it: a name, a path, a class or an object.
        task: such as `fungal-small`.
        opponents: only these of the protocol's.
        threads: the result does not depend on it.
        progress: hears how many games have just ended.
        trust: as for `load_agent`.
    """
    summary = benchmark.score(agent, task, opponents, threads=threads, progress=progress, trust=trust)
    return Results(({"agent": summary["agent"], "task": summary["task"]} | row for row in summary["results"]), summary)
