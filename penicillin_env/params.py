"""Penicillin's parameters and presets, and the lattice that they imply."""

import math
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from petri.core.rules import MAX_PLAYERS
from petri.errors import choose
from petri.files.schema import Count, Model, Natural, Real, Whole, fault

MAX_CELLS = 4096
MAX_SIDE = 128
"""Rows or columns. The step from one end of a line to the other must fit an int8."""
MAX_FEELERS = 8
_NOISE = 0.01
"""In units of 0.01 mm: more than the rounding of `11 * 25.4` or of a float32, and less than anybody means."""

NO_BOOK = "none"
_SMALL: dict[str, Any] = {"paper_mm": (140, 140), "starting_spots": 4}
_FOR_FOUR = _SMALL | {"players": 4}
_FOR_TEAMS = _FOR_FOUR | {"teams": 2}
BOOKS: dict[str, dict[str, Any]] = {
    "openings": {},
    "openings-test": {},
    "small-openings": _SMALL,
    "small-openings-test": _SMALL,
    "four-openings": _FOR_FOUR,
    "four-openings-test": _FOR_FOUR,
    "teams-openings": _FOR_TEAMS,
    "teams-openings-test": _FOR_TEAMS,
}
"""Each with the sheet that it is for."""
PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "letter": {"paper_mm": (215.9, 279.4)},
    "four": _FOR_FOUR,
    "teams": _FOR_TEAMS,
    **{name: sheet | {"book": name} for name, sheet in BOOKS.items()},
    "small": _SMALL,
}


def hundredths(length_mm: float) -> int:
    """A length in units of 0.01 mm, in which all geometry is exact."""
    nearest = round(length_mm * 100)
    if nearest == 0 or abs(length_mm * 100 - nearest) > _NOISE:
        raise ValueError("lengths are exact to 0.01 mm, and no finer")
    return nearest


def _book_name(name: Any) -> str:
    return NO_BOOK if name is None else choose("book", name, (NO_BOOK, *BOOKS))


Length = Annotated[Real, Field(gt=0, le=100_000), AfterValidator(lambda length: hundredths(length) / 100)]


class Params(Model):
    players: Annotated[Whole, Field(ge=2, le=MAX_PLAYERS)] = 2
    paper_mm: tuple[Length, Length] = (210.0, 297.0)
    spot_mm: Length = 19.05
    pitch_mm: Length = 10.0
    starting_spots: Annotated[Count, Field(le=2**31)] = 6
    max_feelers: Annotated[Whole, Field(ge=2, le=MAX_FEELERS)] = 5
    allow_pass: bool = False
    random_setup: bool = False
    teams: Natural = 0
    """0 is each for itself."""
    book: Annotated[str, BeforeValidator(_book_name)] = NO_BOOK

    @model_validator(mode="after")
    def _book_fits(self) -> Self:
        if self.book != NO_BOOK and (misfit := self._misfit(self.book)):
            raise fault("book", f"the book {self.book} needs {misfit}")
        return self

    def _misfit(self, book: str) -> str | None:
        for key in ("players", "paper_mm", "spot_mm", "pitch_mm", "starting_spots", "random_setup", "teams"):
            if (wanted := BOOKS[book].get(key, Params.model_fields[key].default)) != (given := getattr(self, key)):
                return f"{key} to be {wanted}, not {given}"
        return None

    @model_validator(mode="after")
    def _teams_are_even(self) -> Self:
        if self.teams == 1:
            raise fault("teams", "one team has nobody to play against; teams is at least 2, or 0 for no teams")
        if self.players % self.num_teams:
            raise fault(
                "teams", f"teams must divide players, and {self.players} players make no {self.teams} equal teams"
            )
        return self

    @model_validator(mode="after")
    def _lattice_fits(self) -> Self:
        if min(self.paper_mm) < self.spot_mm:
            raise fault("paper_mm", f"paper_mm {self.paper_mm} is smaller than one spot of {self.spot_mm} mm")
        if self.rows * self.cols > MAX_CELLS or max(self.rows, self.cols) > MAX_SIDE:
            raise fault(
                "pitch_mm",
                f"a lattice of {self.rows} rows and {self.cols} columns is past the limit of {MAX_CELLS} cells "
                f"and {MAX_SIDE} a side; use a larger pitch_mm or a smaller paper_mm",
            )
        return self

    @property
    def books(self) -> tuple[str, ...]:
        return NO_BOOK, *(book for book in BOOKS if not self._misfit(book))

    @property
    def num_teams(self) -> int:
        return self.teams or self.players

    @property
    def has_partners(self) -> bool:
        return self.num_teams < self.players

    @property
    def spot(self) -> int:
        """A spot's diameter, in 0.01 mm."""
        return hundredths(self.spot_mm)

    @property
    def pitch(self) -> int:
        """The lattice's spacing, in 0.01 mm."""
        return hundredths(self.pitch_mm)

    @property
    def cols(self) -> int:
        return (hundredths(self.paper_mm[0]) - self.spot) // self.pitch + 1

    @property
    def rows(self) -> int:
        return (hundredths(self.paper_mm[1]) - self.spot) // self.pitch + 1

    @property
    def crowding(self) -> list[int]:
        """For each distance in rows from a spot, how many columns to either side have no room."""
        too_close = (self.spot**2 - 1) // self.pitch**2  # The largest squared distance, in cells, under a diameter.
        return [
            min(math.isqrt(too_close - rows**2), self.cols) for rows in range(min(math.isqrt(too_close) + 1, self.rows))
        ]

    @property
    def max_spots(self) -> int:
        """A bound on the spots that fit: tile the lattice with blocks too small to hold two."""
        return min(
            math.ceil(self.rows / (rows + 1)) * math.ceil(self.cols / (cols + 1))
            for rows, cols in enumerate(self.crowding)
        )
