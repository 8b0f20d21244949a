"""A scene as pixels."""

import functools
import math

from PIL import Image, ImageDraw, ImageFont

from petri.drawing.colours import WHITE, channels
from petri.drawing.scene import LETTER_WIDTH, Circle, Line, Point, Polygon, Scene, Text, toward

_FINER = 3
"""Pillow does not smooth edges, so shapes are drawn this many times too large and then reduced."""


def to_image(scene: Scene, scale: float = 1.0) -> Image.Image:
    width, height = (max(1, round(side * scale)) * _FINER for side in (scene.width, scene.height))
    image = Image.new("RGB", (width, height), WHITE)
    pen = _Pen(ImageDraw.Draw(image, "RGBA"), scale * _FINER)
    for shape in scene.shapes:
        if isinstance(shape, Circle):
            pen.circle(shape)
        elif isinstance(shape, Polygon):
            pen.polygon(shape)
        elif isinstance(shape, Line):
            pen.line(shape)
        else:
            pen.text(shape)
    return image.reduce(_FINER)


@functools.lru_cache(64)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own, so that a picture is the same on every machine."""
    return ImageFont.load_default(size)


class _Pen:
    def __init__(self, draw: ImageDraw.ImageDraw, scale: float) -> None:
        self._draw, self._scale = draw, scale

    def _at(self, point: Point) -> Point:
        return point[0] * self._scale, point[1] * self._scale

    def _around(self, centre: Point, radius: float) -> tuple[int, int, int, int]:
        (x, y), reach = self._at(centre), max(0.0, radius * self._scale - 0.5)
        return round(x - reach), round(y - reach), round(x + reach), round(y + reach)

    def _width(self, width: float) -> int:
        return max(1, round(width * self._scale))

    def circle(self, shape: Circle) -> None:
        if shape.fill:
            fill = (*channels(shape.fill), round(255 * shape.opacity))
            self._draw.ellipse(self._around(shape.centre, shape.radius), fill)
        if shape.stroke:  # Pillow's outline grows inwards, and SVG's to both sides.
            outer = self._around(shape.centre, shape.radius + shape.width / 2)
            self._draw.ellipse(outer, outline=shape.stroke, width=self._width(shape.width))

    def polygon(self, shape: Polygon) -> None:
        if shape.fill:
            fill = (*channels(shape.fill), round(255 * shape.opacity))
            self._draw.polygon([self._at(point) for point in shape.points], fill)
        if shape.stroke:
            for start, end in zip(shape.points, shape.points[1:] + shape.points[:1], strict=True):
                self.line(Line(start, end, shape.stroke, shape.width))

    def line(self, shape: Line) -> None:
        """As a polygon, since the width of Pillow's own lines changes with their slope."""
        (x1, y1), (x2, y2) = start, end = self._at(shape.start), self._at(shape.end)
        across, half = math.atan2(y2 - y1, x2 - x1) + math.pi / 2, max(0.0, shape.width * self._scale - 1) / 2
        corners = ((start, half), (end, half), (end, -half), (start, -half))
        self._draw.polygon([toward(point, across, side) for point, side in corners], shape.stroke)
        for tip in (shape.start, shape.end):
            self._draw.ellipse(self._around(tip, shape.width / 2), shape.stroke)

    def text(self, shape: Text) -> None:
        font, (x, y) = _font(self._width(shape.size)), self._at((shape.at[0], shape.baseline))
        text = "".join(letter if letter.isprintable() else " " for letter in shape.text)
        side = ("start", "middle", "end").index(shape.align)
        if not shape.monospace:
            self._draw.text((x, y), text, shape.fill, font, "lmr"[side] + "s")
            return
        step = LETTER_WIDTH * shape.size * self._scale  # The font is not monospace, so each letter is placed.
        for index, letter in enumerate(text):
            self._draw.text((x + step * (index + 0.5 - side * len(text) / 2), y), letter, shape.fill, font, "ms")
