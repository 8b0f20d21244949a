"""Lists and counts in plain English, for the words that go with a drawing."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def listed(items: Iterable[str]) -> str:
    """As in "a, b and c". There must be at least one."""
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last
