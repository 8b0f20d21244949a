"""The tutorial runs in a real notebook kernel, with fewer steps."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient


@pytest.mark.heavy
def test_the_tutorial_ends_with_its_algorithm_in_a_figure_and_a_tournament(tmp_path):
    notebook = nbformat.read(Path(__file__).parent.parent / "examples" / "tutorial.ipynb", 4)
    first, *_, report, tournament = (cell for cell in notebook.cells if cell.cell_type == "code")
    first.source += "\nSTEPS = 2048"
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    printed, figure = report.outputs
    assert ("'ActorCritic': " in printed.text, "'ppo': " in printed.text) == (True, True)
    assert figure.data["image/png"].startswith("iVBOR")
    assert "mine" in tournament.outputs[-1].data["text/plain"]
