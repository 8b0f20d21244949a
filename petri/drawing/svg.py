"""A scene as SVG. It needs no drawing library."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from petri.drawing.colours import WHITE
from petri.drawing.scene import Circle, Line, Point, Polygon, Scene, Shape

_NAMESPACE = "http://www.w3.org/2000/svg"


def to_svg(scene: Scene) -> str:
    size = {"width": scene.width, "height": scene.height}
    root = _drawn(_element("svg", viewBox=f"0 0 {scene.width} {scene.height}", role="img", **size), scene.shapes)
    root.insert(0, _element("rect", fill=WHITE, **size))
    SubElement(root, "desc").text = _printable(scene.description)
    return tostring(root, "unicode")


def to_group(shapes: Iterable[Shape]) -> str:
    """Shapes to lay over a scene's SVG."""
    return tostring(_drawn(Element("g"), shapes), "unicode")


def to_icon(shapes: Iterable[Shape], centre: Point, reach: float) -> str:
    """The square of some shapes that lies within `reach` of `centre`."""
    square = centre[0] - reach, centre[1] - reach, 2 * reach, 2 * reach
    return tostring(_drawn(_element("svg", viewBox=" ".join(map(_value, square))), shapes), "unicode")


def _drawn(root: Element, shapes: Iterable[Shape]) -> Element:
    root.attrib |= {
        "xmlns": _NAMESPACE,
        "font-family": "Helvetica, Arial, sans-serif",
        "stroke-linecap": "round",
        "stroke-linejoin": "round",
    }
    root.extend(_shape(shape) for shape in shapes)
    return root


def _shape(shape: Shape) -> Element:
    if isinstance(shape, Line):
        (x1, y1), (x2, y2) = shape.start, shape.end
        return _element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=shape.stroke, stroke_width=shape.width)
    if isinstance(shape, Circle | Polygon):
        paint = {
            "fill": shape.fill or "none",
            "fill_opacity": shape.opacity if shape.opacity < 1 else None,
            "stroke": shape.stroke,
            "stroke_width": shape.width if shape.stroke else None,
        }
        if isinstance(shape, Circle):
            return _element("circle", cx=shape.centre[0], cy=shape.centre[1], r=shape.radius, **paint)
        return _element("polygon", points=" ".join(f"{_value(x)},{_value(y)}" for x, y in shape.points), **paint)
    text = _element(
        "text", x=shape.at[0], y=shape.baseline, font_size=shape.size, fill=shape.fill, text_anchor=shape.align
    )
    text.text = _printable(shape.text)
    if shape.monospace:
        text.attrib |= {"font-family": "monospace", "xml:space": "preserve"}
    return text


def _element(tag: str, **attributes: float | str | None) -> Element:
    given = {key.replace("_", "-"): _value(value) for key, value in attributes.items() if value is not None}
    return Element(tag, given)


def _value(value: float | str) -> str:
    return value if isinstance(value, str) else f"{round(value, 2):g}"


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
