"""Numbers that mean different things in different countries. Petri refuses them rather than guess."""

import re
from collections.abc import Sequence
from typing import Self

DOTTED = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
"""Thousands to some readers, and a fraction to others: `200.000`."""
SEPARATED = re.compile(r"[+-]?\d+([,.' \u00a0\u202f]\d+)+([eE][+-]?\d+)?")
"""Digits with separators of any country."""
ADVICE = "write thousands as 1000 or 1_000, and fractions with a point"

_WITH_COMMAS = re.compile(r"[+-]?([1-9]\d{0,2}(,\d\d)*(,\d{3})+(\.\d+)?|\d+(\.\d{3})*,\d+([eE][+-]?\d+)?)")
_PADDED_AFTER_A_COMMA = re.compile(r"(?<![\d.])(0|[1-9][\d.]*),0\d")


class Dotted(float):
    """A float that was typed like `200.000`. Only its key can tell whether it may be meant as thousands."""

    @classmethod
    def if_so(cls, text: str) -> Self | float:
        return cls(text) if DOTTED.fullmatch(text) else float(text)


def split_number(runs: Sequence[str]) -> str | None:
    """Of the stretches without a space in one list, the first that may be a number which its commas have split.

    Nobody pads an item with zeros after one that has none, so `1,024` is never two items. `1,500` is two in
    `[1,500]` and `[512,256]`, but in doubt in `[512, 1,500]`, where a space marks the other items.
    """
    for run in runs:
        if _PADDED_AFTER_A_COMMA.search(run) or (len(runs) > 1 and _WITH_COMMAS.fullmatch(run)):
            return run
    return None
