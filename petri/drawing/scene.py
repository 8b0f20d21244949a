"""A picture as plain data. Units are pixels at its natural size, with y down, and colours are `#rrggbb`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

Point: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Circle:
    centre: Point
    radius: float
    fill: str | None = None
    stroke: str | None = None
    width: float = 1.0
    opacity: float = 1.0
    """Of the fill."""


@dataclass(frozen=True)
class Polygon:
    points: tuple[Point, ...]
    fill: str | None = None
    stroke: str | None = None
    width: float = 1.0
    opacity: float = 1.0
    """Of the fill."""


@dataclass(frozen=True)
class Line:
    """Its ends are round."""

    start: Point
    end: Point
    stroke: str
    width: float = 1.0


@dataclass(frozen=True)
class Text:
    """One line, with the middle of its capitals at the height of `at`."""

    at: Point
    text: str
    size: float
    fill: str
    align: Literal["start", "middle", "end"] = "middle"
    monospace: bool = False

    @property
    def baseline(self) -> float:
        return self.at[1] + 0.35 * self.size


Shape: TypeAlias = Circle | Polygon | Line | Text

LETTER_WIDTH = 0.6
"""In sizes: that of a monospace letter, and more than the mean of any other."""


@dataclass(frozen=True)
class Scene:
    """Shapes on white, the first at the bottom. All scenes of one game have the same size."""

    width: int
    height: int
    shapes: tuple[Shape, ...]
    description: str
    """What a reader who cannot see it is told."""

    def under(self, shapes: Iterable[Shape]) -> Self:
        """The same, with more shapes on top."""
        return replace(self, shapes=(*self.shapes, *shapes))


def box(left: float, top: float, width: float, height: float) -> tuple[Point, ...]:
    return (left, top), (left + width, top), (left + width, top + height), (left, top + height)


def toward(start: Point, angle: float, distance: float) -> Point:
    return start[0] + distance * math.cos(angle), start[1] + distance * math.sin(angle)


def fitted(text: str, size: float, width: float) -> float:
    """`size`, or less if the text would then be wider than `width`."""
    return min(size, width / (LETTER_WIDTH * max(1, len(text))))
