"""The look that all the figures share."""

import io
import math
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
_DASHES = ("-", "--", ":", "-.")
LOOKS = len(_COLOURS) * len(_DASHES)
_ACROSS = 4
_STYLE: dict[Any, Any] = {"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42}
"""Publishers refuse the Type 3 fonts that a PDF gets by default."""


def look(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % len(_COLOURS)], "linestyle": _DASHES[number // len(_COLOURS)]}


def tidy(axes: Axes) -> None:
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def grid(count: int, width: float, height: float, margin: float = 0, **shared: Any) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / _ACROSS)
    columns = math.ceil(count / rows)
    figure = Figure(figsize=(width * columns + margin, height * rows), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, **shared).ravel())
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def add_legend(figure: Figure, lines: dict[str, Any]) -> None:
    """Given by hand, since matplotlib would drop a label that begins with an underscore."""
    legend = figure.legend(lines.values(), [" "] * len(lines), loc="outside right upper", frameon=False)
    for text, label in zip(legend.get_texts(), lines, strict=True):
        text.set_text(label)


def drawn(file_format: str, make: Callable[..., Figure], *arguments: Any) -> bytes:
    """The file of a figure, whatever the user's own settings for matplotlib are."""
    image = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        make(*arguments).savefig(image, format=file_format, dpi=150)
    return image.getvalue()
