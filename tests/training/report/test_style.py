"""How a figure's panels are laid out."""

import pytest

from petri_training.report.style import grid


@pytest.mark.parametrize(("count", "shape"), [(1, (1, 1)), (4, (1, 4)), (5, (2, 3)), (6, (2, 3)), (9, (3, 3))])
def test_panels_share_the_rows_evenly(count, shape):
    figure, panels = grid(count, 2, 2)
    assert figure.axes == panels
    assert (len(panels), panels[0].get_gridspec().get_geometry()) == (count, shape)
