"""The page of `petri replay`."""

from typing import Any

from flask import Flask

from petri.drawing.film import moment
from petri.drawing.svg import to_svg
from petri.evaluation.replay import Replay
from petri.web.server import local_app


def viewer_app(replay: Replay, first_step: int = 0) -> Flask:
    app, game = local_app("viewer"), replay.game
    artist, players = game.artist(), replay.players or [""] * game.players
    replay.states(first_step)

    @app.get("/api/replay")
    def outline() -> dict[str, Any]:
        return {"title": artist.title, "rules": list(artist.rules), "steps": len(replay.actions), "first": first_step}

    @app.get("/api/step/<int:step>")
    def show(step: int) -> dict[str, Any]:
        states, scene = replay.states(step), moment(replay, step)
        scores, last = game.results(states)[1][0].tolist(), ""
        if step:
            seat = replay.movers[step - 1]
            last = f"{artist.seat_name(seat)}: {game.action_name(replay.actions[step - 1], seat)}"
        return {
            "svg": to_svg(scene),
            "description": scene.description,
            "status": artist.status(states),
            "last": last,
            "seats": [
                {"name": artist.seat_name(seat), "player": name, "colour": artist.colours[seat], "score": scores[seat]}
                for seat, name in enumerate(players)
            ],
        }

    return app
