"""Read the arguments in `module:Class(key=value, ...)`. Values are YAML, so nothing in them is ever run."""

import re
from collections.abc import Iterator
from typing import Any

from petri.errors import InvalidInputError
from petri.files.yaml import parse_yaml

MAX_LENGTH = 4096
_MARKS = re.compile(r"""(?<!\w)"(?:[^"\\]|\\.)*"|(?<!\w)'(?:[^']|'')*'|[\[\]{},]""")
"""Brackets and commas, and quoted text, in which they do not count."""


def parse_arguments(text: str, name: str) -> dict[str, Any]:
    """`(a=1, b=[x, y])` as a dict. Raises InvalidInputError, which tells of the agent `name`."""
    if len(text) > MAX_LENGTH:
        raise InvalidInputError(f"the arguments of {name} are longer than the limit of {MAX_LENGTH:,} characters")
    if not text.rstrip().endswith(")"):
        raise InvalidInputError(
            f"the arguments of {name} must end with a closing bracket. In a shell or a YAML list, quote the whole name"
        )
    arguments: dict[str, Any] = {}
    for part in filter(str.strip, _parts(text.rstrip()[1:-1])):
        key, _, value = (word.strip() for word in part.partition("="))
        if not key.isidentifier() or not value:
            raise InvalidInputError(f"an argument of {name} is key=value, not {part.strip()!r}")
        if key in arguments:
            raise InvalidInputError(f"{name} is given the argument {key} twice")
        arguments[key] = parse_yaml(value, f"the argument {key} of {name}")[0]
        if isinstance(arguments[key], dict):
            raise InvalidInputError(f"the argument {key} of {name} is one value or a list. If it is text, quote it")
    return arguments


def _parts(text: str) -> Iterator[str]:
    depth = start = 0
    for mark in _MARKS.finditer(text):
        depth += (mark[0] in ("[", "{")) - (mark[0] in ("]", "}"))
        if mark[0] == "," and depth <= 0:
            yield text[start : mark.start()]
            start = mark.end()
    yield text[start:]
