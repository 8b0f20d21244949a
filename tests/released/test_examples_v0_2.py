"""The Python in the docs of release 0.2 still runs. `tests/test_docs.py` runs the examples that are unchanged."""

import json
from pathlib import Path

import pytest

import petri
from tests.test_docs import PAGES, blocks, run_python

EXAMPLES = json.loads((Path(__file__).with_name("v0_2") / "examples.json").read_text("utf-8"))
(OF_VERSION_1,) = EXAMPLES.pop("benchmark-v1.md")
TODAYS = {block for page in PAGES for block in blocks(page, "python")}
DROPPED = {
    f"{page}-{number}": block
    for page, found in EXAMPLES.items()
    for number, block in enumerate(found, 1)
    if block not in TODAYS
}


@pytest.mark.parametrize("name", DROPPED)
def test_an_example_that_the_docs_no_longer_have_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_python(DROPPED[name], name)


def test_the_example_of_version_1_is_refused_with_the_task_to_name():
    with pytest.raises(petri.InvalidInputError, match="fungal-small-v3"):
        run_python(OF_VERSION_1, "benchmark-v1.md")
