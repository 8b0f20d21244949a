"""A shipped benchmark never changes, so all that decides a task's figures is recorded.

`python -m tests.training.study.test_tasks v3` prints a recording. A parameter or a setting that is added later is
not in it, and needs a default that changes nothing. Other tests pin the rules, and the moves of the built-in agents.
"""

import hashlib
import json
import sys
from pathlib import Path

import pytest

from petri.agents.names import SHIPPED
from petri.evaluation.benchmark import SHIPPED as BENCHMARKS
from petri.evaluation.benchmark import load_benchmark
from petri_training.agents.best import shipped_file
from petri_training.attack.recipes import attackers
from petri_training.config import Network

FINGERPRINTS = {"v2": "602bdceca4c3", "v3": "33cf18f9a56d"}
TASKS = [name for version in FINGERPRINTS for name in load_benchmark(version).tasks]
RECORDED = "".join(
    Path(__file__).with_name(f"tasks-{version}.txt").read_text() for version in FINGERPRINTS
).splitlines()


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def within(section, values):
    return ((f"{section}.{key}", value) for key, value in values.items())


def facts(name):
    benchmark = load_benchmark(tasks=name)
    task = benchmark.tasks[name]
    game = task.scored_game()
    yield from task.model_dump(exclude={"parameters"}).items()
    yield "seed", benchmark.seed
    yield from within("parameters", task.make_game().parameters())
    if task.scored_on:
        yield from within("scored_parameters", game.parameters())
    for version in SHIPPED:
        if f"{version}+search:0" in task.panel:
            yield version, digest(shipped_file(version, game).read_bytes())
    configs = attackers(game, "heuristic", task.attack_steps, benchmark.attack) if task.attack_steps else ()
    for number, config in enumerate(configs):
        start = config.get("start_from")
        config = config | {"network": Network(**config["network"]).model_dump()}
        yield f"attacker{number}.start_from", shipped_file(start, game).parts[-2:] if start else ()
        for section in ("settings", "network", "value"):
            yield from within(f"attacker{number}.{section}", config[section])


def lines(name):
    for key, value in facts(name):
        text = json.dumps(value)
        yield f"{name} {key} {text if len(text) < 150 else digest(text.encode())}"


def test_the_tasks_are_those_recorded():
    assert list(dict.fromkeys(line.split()[0] for line in RECORDED)) == TASKS


@pytest.mark.parametrize("name", TASKS)
def test_a_task_is_as_recorded(name):
    recorded = {line for line in RECORDED if line.startswith(f"{name} ")}
    assert recorded - set(lines(name)) == set()


def test_the_rules_the_curves_and_the_attacks_are_those_recorded():
    assert {version: load_benchmark(version).fingerprint for version in BENCHMARKS} == FINGERPRINTS


if __name__ == "__main__":
    for task in load_benchmark(sys.argv[1]).tasks:
        print(*lines(task), sep="\n")
