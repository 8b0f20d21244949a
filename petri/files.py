"""Read the YAML that people write: any common encoding, bounded in size, with the line of every value."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from petri.errors import InvalidInputError

MAX_FILE_BYTES = 256 * 1024
MAX_DEPTH = 16
MAX_VALUES = 50_000
"""Counted with every alias expanded, so that a small file cannot stand for a huge value."""

_ODD_SPACE = re.compile(r"[\xa0\u2000-\u200a\u202f\u3000]")

Location = tuple[str | int, ...]


@dataclass(frozen=True)
class Source:
    """Where some data came from, for error messages. `lines` has a line number for each value's location."""

    name: str
    lines: dict[Location, int] = field(default_factory=dict)

    def where(self, location: Location) -> str:
        known = (location[:length] for length in range(len(location), 0, -1))
        line = next((self.lines[prefix] for prefix in known if prefix in self.lines), None)
        return self.name if line is None else f"{self.name}, line {line}"

    def without(self, location: Location) -> "Source":
        """Forget the lines of a value that was overridden from elsewhere."""
        return Source(self.name, {at: line for at, line in self.lines.items() if at[: len(location)] != location})


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Read UTF-8 or UTF-16, with or without a byte-order mark. Raises InvalidInputError."""
    try:
        if not path.is_file():
            raise InvalidInputError(f"{path}: {'not a plain file' if path.exists() else 'no such file'}")
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}") from None
    if len(raw) > limit:
        raise InvalidInputError(f"{path}: the file is larger than the limit of {limit // 1024} KB")
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in raw[:2]:
        encoding = "utf-16-be" if raw[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(f"{path}, line {line}: not UTF-8 or UTF-16 text; save the file as UTF-8") from None


def read_yaml(path: Path) -> tuple[dict[str, Any], Source]:
    """Read a file that holds one mapping. Raises InvalidInputError with the file, the line and the cause."""
    data, source = parse_yaml(read_text(path), str(path))
    if not isinstance(data, dict):
        raise InvalidInputError(f"{path}: expected lines of `key: value`" + (", but it is empty" * (data is None)))
    return data, source


def parse_yaml(text: str, name: str) -> tuple[Any, Source]:
    """Parse YAML 1.2, in which `3e-4` is a number. Tags that would build objects are refused."""
    from ruamel.yaml import YAML, events  # Environments without a layout file start faster without it.
    from ruamel.yaml.error import YAMLError

    source = Source(name)
    try:
        depth = 0
        for event in YAML(typ="safe", pure=True).parse(text):
            depth += isinstance(event, events.CollectionStartEvent) - isinstance(event, events.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise _too_deep(name, event)
        reader = YAML(typ="safe", pure=True)
        root = reader.compose(text)
        if root is None:
            return None, source
        _note_lines(root, (), source, [0])
        return reader.constructor.construct_document(root), source
    except InvalidInputError:
        raise
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        if "'\\t'" in problem:
            problem = "a tab cannot indent or separate in YAML; use spaces"
        elif (odd := _ODD_SPACE.search(text)) is not None:
            line = text.count("\n", 0, odd.start()) + 1
            problem += f"; line {line} has a no-break or wide space, which YAML does not take for a space"
        raise InvalidInputError(f"{name}{f', line {mark.line + 1}' if mark else ''}: {problem}") from None
    except (ValueError, KeyError, IndexError, TypeError, AssertionError, OverflowError) as error:
        # The library lets these through for a scalar that only looks like a date or a number.
        raise InvalidInputError(f"{name}: a value cannot be read: {error}") from None


def _too_deep(name: str, at: Any) -> InvalidInputError:
    return InvalidInputError(f"{name}, line {at.start_mark.line + 1}: nested more than {MAX_DEPTH} deep")


def _note_lines(node: Any, location: Location, source: Source, seen: list[int]) -> None:
    source.lines.setdefault(location, node.start_mark.line + 1)
    seen[0] += 1
    if seen[0] > MAX_VALUES:
        raise InvalidInputError(f"{source.name}: more than {MAX_VALUES:,} values, with aliases expanded")
    if len(location) > MAX_DEPTH:
        raise _too_deep(source.name, node)
    if node.id == "sequence":
        for index, child in enumerate(node.value):
            _note_lines(child, (*location, index), source, seen)
    elif node.id == "mapping":
        for key, child in node.value:
            where = f"{source.name}, line {key.start_mark.line + 1}"
            if key.id != "scalar":
                raise InvalidInputError(f"{where}: a key must be a name")
            inner = (*location, key.value.lower())
            if inner in source.lines:
                raise InvalidInputError(f"{where}: the key {key.value!r} is already on line {source.lines[inner]}")
            source.lines[inner] = key.start_mark.line + 1
            _note_lines(child, inner, source, seen)


def parse_settings(settings: list[str]) -> dict[str, Any]:
    """Turn command-line `key=value` words into a dict. A value is YAML."""
    parsed = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals or not key.strip():
            raise InvalidInputError(f"expected key=value, not {setting!r}")
        parsed[key.strip().lower()] = parse_yaml(value, setting)[0]
    return parsed
