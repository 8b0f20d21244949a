"""The reference studies hold their tuned settings, and the citation names this version."""

import runpy
from pathlib import Path

import pytest

import petri
from petri.files.configs import read_config
from petri_training.benchmark.plan import plan_study

ROOT = Path(__file__).parents[3]
TUNING = runpy.run_path(str(ROOT / "benchmarks/tuning.py"))


@pytest.fixture(autouse=True)
def _at_the_top(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize("study", TUNING["OTHERS"])
def test_a_study_has_the_settings_of_its_best_trials(study):
    winners = TUNING["winners"](study)
    assert len(winners) == 3
    for trial in winners:
        assert plan_study(study, tasks=trial.task) == plan_study(study, trial.overrides, tasks=trial.task)


def test_the_citation_names_this_version():
    assert read_config("CITATION.cff", {}, "study")[0]["version"] == petri.__version__
