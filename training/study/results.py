"""A method's result on a task: the stored format, and where results are found. No torch."""

import contextlib
import re
import statistics
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, StringConstraints, model_validator

from petri.errors import InvalidInputError, choose, unknown
from petri.evaluation.benchmark import MAX_SEEDS, SHIPPED, Benchmark, Label, load_benchmark
from petri.files.schema import AnyCase, Count, Model, Natural, Real, Seed, fault, validate
from petri.files.storage import read_saved, write_atomically
from petri.jobs.record import digest

from ..config import Share, Weight

VERSION = 2
REFERENCE = Path(__file__).with_name("reference")
"""The results that ship."""
SUFFIX = ".result.json"
STUDY = "study.json"
"""The file that makes a folder a study's."""
TRACKS = ("observation", "features")
POINTS = {"W": 1.0, "D": 0.5, "L": 0.0}
_MAX_BYTES = 2**24


Track = Annotated[Literal["observation", "features"], AnyCase]
MethodName = Label
StoredBenchmark = Annotated[
    Benchmark,
    BeforeValidator(lambda it: load_benchmark(choose("benchmark", it, SHIPPED)) if isinstance(it, str) else it),
    PlainSerializer(lambda it: it.name if it.is_shipped else it.model_dump(mode="json"), Any),
]
"""A shipped one is stored by its name, and any other whole."""
Outcomes = Annotated[str, StringConstraints(pattern="^[WDL]+$")]
"""A letter for each game of a match, in order: a win, a draw or shared first place, or a loss."""


def mean_score(matches: dict[str, str]) -> float:
    """Each match counts alike, however many games it has."""
    return statistics.fmean(statistics.fmean(map(POINTS.__getitem__, outcomes)) for outcomes in matches.values())


def repeated(seeds: Iterable[tuple[int | None, str | None]]) -> str | None:
    """In words, the first that comes twice. Each is known by its number or, if it has none, by its fingerprint."""
    names = Counter(
        f"the agent {agent}" if seed is None else f"seed {seed}" for seed, agent in seeds if agent or seed is not None
    )
    return next((name for name, count in names.items() if count > 1), None)


class FreshPoint(Model):
    steps: Natural
    score: Share


class Attack(Model):
    attacker: str
    score: Share
    games: Natural
    curve: list[FreshPoint] = []
    """The fresh learner's, if it attacked alone."""


class Point(Model):
    """An evaluation during training, against the opponent of the benchmark's curves."""

    steps: Natural
    cpu_seconds: Weight | None
    score: Share


class Costs(Model):
    """Of training one seed. None is neither measured nor declared."""

    steps: Natural | None = None
    simulated_steps: Natural | None = None
    cpu_seconds: Weight | None = None


class SeedResult(Costs):
    seed: Seed | None = None
    agent: str | None = None
    """The fingerprint of the agent that played."""
    weights: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*\.(safetensors|pickle)$")] | None = None
    """A file beside the result's, for cross-play."""
    panel: dict[str, Outcomes]
    partners: dict[str, Outcomes] = {}
    nash_conv: Real | None = None
    nash_conv_samples: Natural | None = None
    """The moves sampled at each information state, for an agent that cannot give its probabilities."""
    random_move_share: Share | None = None
    """Of a language model's moves, those that were random for want of a legal answer."""
    attack: Attack | None = None
    curve: list[Point] = []
    curve_games: Count | None = None
    """In each of those evaluations, if that is not the benchmark's number."""

    @property
    def score(self) -> float:
        return mean_score(self.panel)

    def metrics(self) -> dict[str, float]:
        """Sampling tends to raise NashConv, so a sampled figure is a metric of its own."""
        found = {"score": self.score, "sampled_nash_conv" if self.nash_conv_samples else "nash_conv": self.nash_conv}
        found["attack"] = None if self.attack is None else self.attack.score
        found["partners"] = mean_score(self.partners) if self.partners else None
        return {name: value for name, value in found.items() if value is not None}


class Entry(Model):
    """A result without its games."""

    version: Literal[2] = 2
    benchmark: StoredBenchmark = Field("v2", validate_default=True)
    task: Annotated[str, AnyCase]
    method: MethodName
    track: Track
    checked: bool = False
    """Whether Petri saw all of every seed's training. If not, that it kept the rules is only declared."""
    violations: list[str] = []
    tuning_trials: Natural | None = None
    """How many settings were tried in choosing the method's: as `petri tune` wrote it, or as declared."""

    @model_validator(mode="after")
    def _is_of_a_task(self) -> Self:
        if self.task not in self.benchmark.tasks:
            raise fault("task", unknown("task", self.task, self.benchmark.tasks))
        return self

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """A folder holds one result of each."""
        return self.benchmark.fingerprint, self.task, self.track, self.method


class Result(Entry):
    """`docs/studies.md` says what each key means."""

    versions: dict[str, str]
    seeds: Annotated[list[SeedResult], Field(min_length=1, max_length=MAX_SEEDS)]

    @model_validator(mode="after")
    def _has_the_tasks_games(self) -> Self:
        task = self.benchmark.tasks[self.task]
        for seed in self.seeds:
            for played, due in ((seed.panel, task.panel), (seed.partners, task.partners)):
                if {name: len(outcomes) for name, outcomes in played.items()} != due:
                    raise fault("seeds", f"its games are not those of {self.task}")
        return self

    @model_validator(mode="after")
    def _has_no_seed_twice(self) -> Self:
        if twice := repeated((seed.seed, seed.agent) for seed in self.seeds):
            raise fault("seeds", f"{twice} is there twice")
        return self

    def values(self, metric: str) -> list[float]:
        """Of the seeds that have it."""
        return [found[metric] for found in map(SeedResult.metrics, self.seeds) if metric in found]


def result_path(folder: Path, entry: Entry, taken: Container[Path] = ()) -> Path:
    """The file that holds this result, or else a name for it that is free and is not among `taken`.

    Names are in lower-case ASCII, which every file system tells apart. A digest is added if that loses more of the
    method's name than its case, if the benchmark is a user's, or if the plain name is another result's.
    """
    for path in sorted(folder.glob(f"{entry.task}.{entry.track}.*{SUFFIX}")):
        with contextlib.suppress(InvalidInputError):  # A damaged file only keeps its name from being used.
            if read_result(path).identity == entry.identity:
                return path
    words = "-".join(re.findall("[a-z0-9]+", entry.method.lower()))
    stem = f"{entry.task}.{entry.track}.{words or 'method'}"
    plain = folder / (stem + SUFFIX)
    is_plain = entry.benchmark.is_shipped and words == entry.method.lower().replace(" ", "-")
    if is_plain and plain not in taken and not plain.exists():
        return plain
    return folder / f"{stem}.{digest(entry.identity)[:8]}{SUFFIX}"


def weights_path(result: Path, suffix: str = ".safetensors") -> Path:
    return result.with_name(result.name.removesuffix(SUFFIX) + suffix)


def write_result(folder: Path, result: Result, path: Path | None = None) -> Path:
    """`path` is what `result_path` gave, if that was asked earlier."""
    write_atomically(path := path or result_path(folder, result), result.model_dump_json(indent=1).encode() + b"\n")
    return path


def read_result(path: Path) -> Result:
    return read_saved(
        path, _MAX_BYTES, lambda it: validate(Result, _upgrade(it), ""), "score the agents again", VERSION
    )


def _upgrade(data: dict[str, Any]) -> dict[str, Any]:
    """Version 1 knew only `v2`. What it called checked was judged from the run's config, and so is only declared."""
    return data | {"version": VERSION, "benchmark": "v2", "checked": False} if data["version"] == 1 else data


def result_files(path: Path) -> Iterator[Path]:
    """A file itself, or the results in a folder or in a study's."""
    if path.is_file():
        yield path
    else:
        yield from sorted([*path.glob(f"*{SUFFIX}"), *path.glob(f"results/*{SUFFIX}")])
