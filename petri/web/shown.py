"""What both pages are told of a game, as JSON. Seats and winners get their names from the artist, and only here."""

from collections.abc import Iterable, Sequence
from typing import Any

from petri.compiled.record import Array
from petri.core.rules import FORFEITED, RUNNING, TRUNCATED
from petri.drawing.artist import Artist
from petri.drawing.scene import Shape
from petri.drawing.svg import to_icon, to_svg
from petri.web.turns import Turn

Json = dict[str, Any]

_CUT_SHORT = {TRUNCATED: "The limit on turns was reached.", FORFEITED: "An illegal move ends the game."}


def game(artist: Artist) -> Json:
    legend = [{"svg": to_icon(each.shapes, each.centre, each.reach), "words": each.words} for each in artist.legend()]
    return {"title": artist.title, "rules": list(artist.rules), "legend": legend}


def table(artist: Artist, states: Array, viewer: int | None, players: Sequence[str], marks: Iterable[Shape]) -> Json:
    """One moment as the seat `viewer` sees it, or with nothing hidden for None."""
    scene, status = artist.scene(states, viewer).under(marks), int(states["status"][0])
    mover = int(states["player"][0]) if status == RUNNING else None
    scores = artist.game.results(states)[1][0].tolist()
    return {
        "svg": to_svg(scene),
        "description": scene.description,
        "status": artist.status(states),
        "ending": None if status == RUNNING else _CUT_SHORT.get(status) or artist.ending(states),
        "mover": mover,
        "seats": [
            named | {"score": scores[seat], "out": mover not in (None, seat) and bool(artist.is_out(states, seat))}
            for seat, named in enumerate(seats(artist, players))
        ],
        "teams": _teams(artist, states),
    }


def _teams(artist: Artist, states: Array) -> list[Json]:
    """Empty if nobody has a partner."""
    players, teams = artist.game.players, artist.game.num_teams
    return [
        {"name": artist.team_name(team), "seats": list(range(team, players, teams)), "score": score}
        for team, score in enumerate(artist.team_scores(states) if teams < players else ())
    ]


def seats(artist: Artist, players: Sequence[str]) -> list[Json]:
    return [
        {"name": artist.seat_name(seat), "player": player, "colour": artist.colours[seat]}
        for seat, player in enumerate(players)
    ]


def turns(told: Iterable[Turn]) -> list[Json]:
    return [vars(turn) for turn in told]
