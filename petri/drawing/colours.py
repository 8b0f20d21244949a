"""The colours that all drawings share."""

WHITE, INK, GREY, FAINT = "#ffffff", "#1d1d1f", "#6b6b70", "#d5d5d8"
WARNING = "#b3261e"

SEATS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#5c3a0e")
"""Six of Okabe and Ito's colours for colour-blind readers. Two dark ones replace their yellow and black, which are
lost on paper and among ink. No drawing tells seats apart by colour alone."""


def channels(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue


def tint(colour: str, strength: float) -> str:
    """Mixed with white: 0 is white, and 1 the colour itself."""
    return "#" + bytes(round(255 + strength * (level - 255)) for level in channels(colour)).hex()


def by_team(players: int, teams: int) -> tuple[str, ...]:
    """For each seat its team's colour, darker from one member to the next."""
    step = 0.5 / max(1, players // teams - 1)
    return tuple(_shade(SEATS[seat % teams], 1 - step * (seat // teams)) for seat in range(players))


def _shade(colour: str, brightness: float) -> str:
    return "#" + bytes(round(brightness * level) for level in channels(colour)).hex()


def legible_on(colour: str) -> str:
    red, green, blue = channels(colour)
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 140 else WHITE
