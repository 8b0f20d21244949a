"""A sweep's folder: its plan, a run folder for each cell and seed, and a summary."""

import csv
import hashlib
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from petri.errors import InvalidInputError
from petri.files.schema import M, Model, Natural, Real, Version, validate
from petri.files.storage import as_cell, read_saved, write_atomically

from ..run.metrics import pinned_metrics
from .config import Plan, Run

PLAN = "sweep.json"
SUMMARY = "summary.csv"
_RESULT = "result.json"
_MAX_BYTES = 2**26


class Finished(Model):
    """Written into a run's folder last of all, so that it vouches for the rest."""

    version: Version = 1
    setup: str
    """A hash of the run's config and seed."""
    steps: Natural
    seconds: Real
    scores: dict[str, Real]


def setup(run: Run) -> str:
    return hashlib.sha256(json.dumps([run.cell.config, run.seed], sort_keys=True).encode()).hexdigest()[:16]


def _read(model: type[M], path: Path, remedy: str) -> M:
    return read_saved(path, _MAX_BYTES, lambda data: validate(model, data, ""), remedy)


def write_plan(folder: Path, plan: Plan) -> None:
    write_atomically(folder / PLAN, plan.model_dump_json(indent=1).encode())


def read_plan(folder: Path) -> Plan:
    if not (folder / PLAN).is_file():
        raise InvalidInputError(f"{folder} is not a sweep's folder: it has no {PLAN}")
    return _read(Plan, folder / PLAN, "its run folders can still be used one by one")


def write_finished(folder: Path, run: Run, finished: Finished) -> None:
    write_atomically(folder / run.name / _RESULT, finished.model_dump_json(indent=2).encode())


def read_finished(folder: Path, run: Run) -> Finished | None:
    """Raises InvalidInputError for a record that is damaged, or of another config."""
    path = folder / run.name / _RESULT
    if not path.exists():
        return None
    finished = _read(Finished, path, "delete it, and resuming will write it again")
    if finished.setup != setup(run):
        raise other_config(path.parent)
    return finished.model_copy(update={"scores": pinned_metrics(finished.scores)})


def other_config(run_folder: Path) -> InvalidInputError:
    return InvalidInputError(
        f"{run_folder} was trained with another config than {PLAN} has now; "
        "put that back, or move the folder away to train it again"
    )


def write_summary(folder: Path, rows: Sequence[dict[str, Any]]) -> None:
    """The byte-order mark tells a spreadsheet that the text is UTF-8."""
    settings, scores = ({key: None for row in rows for key in row[part]} for part in ("settings", "scores"))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, ["run", "config", *settings, "seed", "status", "trained", "seconds", *scores, "error"]))
    for row in rows:
        point, figures = map(row["settings"].get, settings), map(row["scores"].get, scores)
        progress = (row[key] for key in ("seed", "status", "trained", "seconds"))
        writer.writerow(map(_cell, [row["run"], row["config"], *point, *progress, *figures, row["error"]]))
    write_atomically(folder / SUMMARY, text.getvalue().encode("utf-8-sig"))


def _cell(value: Any) -> str:
    return "" if value is None else as_cell(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
