"""A search space: for each key of a config, a range or a list of choices."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, model_validator

from petri.errors import InvalidInputError
from petri.files.schema import Model, Real, fault, fold_keys, validate
from petri.files.yaml import Source

from .. import given
from ..config import Config
from ..study.config import OF_A_GAME, short_key

MAX_KEYS = 40
_FIXED = (*OF_A_GAME, "algorithm", "steps", "overrun", "device", "threads", "workers", "version", "settings")
"""Trials are comparable only if they agree in these."""


class Range(Model):
    low: Real
    high: Real
    log: bool = False
    """Whether each factor of ten is as likely as any other."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low >= self.high:
            raise fault("low", f"low must be below high, but they are {self.low:g} and {self.high:g}")
        if self.log and self.low <= 0:
            raise fault("low", "with log, low must be above 0")
        return self


class Dimension(Model):
    """Either `choices` or `range`."""

    choices: Annotated[list[JsonValue], Field(max_length=100)] = []
    """In rising order if all are numbers."""
    range: Range | None = None
    whole: bool = False

    @property
    def is_ordered(self) -> bool:
        return all(map(is_number, self.choices))

    def ends(self) -> list[Any]:
        """If a config takes these, it takes any value."""
        return self.choices if self.range is None else [self.rounded(self.range.low), self.rounded(self.range.high)]

    def place(self, value: Any) -> float | None:
        """The nearest number of the range, or the index of the nearest choice. None if nothing is near.

        Only the config's own value can lie outside the space.
        """
        if value in self.choices:
            return self.choices.index(value)
        if not (is_number(value) and self.is_ordered):
            return None
        if self.range is not None:
            return self.rounded(value)
        gaps = [abs(value - choice) for choice in self.choices]
        return gaps.index(min(gaps))

    def rounded(self, value: float) -> float:
        """Within the range, and to three digits: the rest is noise."""
        assert self.range is not None
        value = min(max(float(f"{value:.3g}"), self.range.low), self.range.high)
        return round(value) if self.whole else value


Space = dict[str, Dimension]


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def value_at(config: Config, key: str) -> Any:
    """None if the config has no such key."""
    found: Any = config.settings | config.model_dump(mode="json")
    for part in key.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    return found


def read_space(written: Any, config: Config, source: Source) -> Space:
    """From what a config or an algorithm says. Sections may be nested, or their keys dotted."""
    if not isinstance(written, Mapping):
        raise _refusal(source, (), "should give each key a range, as in lr: {low: 1e-4, high: 1e-2}, or a list")
    space: Space = {}

    def read(section: Mapping[Any, Any], above: tuple[str, ...]) -> None:
        for name, entry in fold_keys(section).items():
            key = short_key(".".join(place := (*above, str(name))))
            if isinstance(entry, Mapping) and entry and _is_section(entry):
                read(entry, place)
            elif key in space:
                raise _refusal(source, place, "is given twice")
            elif key.partition(".")[0] in _FIXED and not key.startswith("settings."):
                raise _refusal(source, place, "cannot be tuned, since trials must agree in it")
            else:
                space[key] = _dimension(entry, value_at(config, key), source, place)

    read(written, ())
    if len(space) > MAX_KEYS:
        raise _refusal(source, (), f"has {len(space):,} keys; the limit is {MAX_KEYS}")
    return space


def _is_section(entry: Mapping[Any, Any]) -> bool:
    return all(isinstance(it, Mapping | list | tuple) for it in entry.values())


def _dimension(entry: Any, own: Any, source: Source, place: tuple[str, ...]) -> Dimension:
    """A range is of whole numbers if its ends are, unless the config's `own` value is a float."""
    where = f"{source.where(('search_space', *place))}: {'.'.join(('search_space', *place))}"
    if isinstance(entry, Mapping):
        found = validate(Range, entry, where)
        return Dimension(range=found, whole=not (isinstance(own, float) or found.low % 1 or found.high % 1))
    if not isinstance(entry, list | tuple) or not entry:
        raise _refusal(source, place, "should be a list of choices, or a range such as {low: 1, high: 4}")
    return validate(Dimension, {"choices": list(map(given.name_of, entry))}, where)


def _refusal(source: Source, place: tuple[str, ...], cause: str) -> InvalidInputError:
    place = ("search_space", *place)
    return InvalidInputError(f"{source.where(place)}: {'.'.join(place)} {cause}")
