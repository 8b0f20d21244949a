"""The page of `petri play`. All that the browser is told of a game is put together here."""

import itertools
import threading
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from flask import Flask, Response, abort, request
from pydantic import Field

from petri.drawing.artist import Artist
from petri.drawing.colours import WARNING
from petri.drawing.film import marked
from petri.drawing.svg import to_group, to_svg
from petri.errors import InvalidInputError, PetriError
from petri.files.schema import Model, validate
from petri.web.server import local_app
from petri.web.table import Table

_LOG_LENGTH, _MARKS = 60, 8

Json = dict[str, Any]
_Number = Annotated[int, Field(strict=True, ge=0, lt=2**31)]


class _Request(Model):
    revision: _Number
    """Of the position that the page shows. Another tab, or a second click, may have changed the game since."""
    action: _Number | None = None
    rotate: Annotated[bool, Field(strict=True)] = False

    @property
    def given_action(self) -> int:
        if self.action is None:
            raise InvalidInputError("request: action is missing")
        return self.action


def play_app(table: Table) -> Flask:
    """A refusal is an ordinary answer, with `refused` saying why. An error status means a malformed request."""
    app, artist, lock = local_app("play"), table.game.artist(), threading.Lock()
    changes: dict[str, Callable[[_Request], None]] = {
        "move": lambda asked: table.move(asked.given_action),
        "advance": lambda _: table.advance(),
        "reveal": lambda _: table.reveal(),
        "undo": lambda _: table.undo(),
        "restart": lambda asked: table.restart(asked.rotate),
    }
    questions: dict[str, Callable[[_Request], Json]] = {
        "preview": lambda asked: _preview(table, artist, asked.given_action),
        "advice": lambda _: _advice(table),
    }

    @app.get("/api/state")
    def state() -> Json:
        with lock:
            return {"state": _state(table, artist)}

    @app.post("/api/<verb>")
    def ask(verb: str) -> Json:
        if verb not in changes | questions:
            abort(404)
        try:
            asked = validate(_Request, request.get_json(), "request")
        except RecursionError:
            abort(400, "The request is nested too deep.")
        with lock:
            if asked.revision != table.revision:
                return {"stale": True, "state": _state(table, artist)}
            try:
                if verb in questions:
                    return questions[verb](asked)
                changes[verb](asked)
            except PetriError as error:
                # An agent's illegal move may name a card that it holds.
                if verb == "advance" and table.viewer is not None and not table.person_to_move:
                    app.logger.error(error)
                    return {"refused": f"{table.names[table.mover]} failed to move; the terminal says why"}
                return {"refused": str(error)}
            return {"state": _state(table, artist)}

    @app.get("/replay.json")
    def replay() -> Response:
        with lock:
            content = table.replay().to_json()
        response = Response(content, mimetype="application/json")
        response.headers.set("Content-Disposition", "attachment", filename=f"{table.game.name}.json")
        return response

    return app


def _state(table: Table, artist: Artist) -> Json:
    game, mover = table.game, table.mover
    replies = list(itertools.takewhile(lambda move: table.seats[move[1]] is not None, table.moves[: -_MARKS - 1 : -1]))
    scene = marked(artist, table.states, table.viewer, replies or table.moves[-1:])
    scores, first = game.results(table.states)[1][0].tolist(), max(0, len(table.moves) - _LOG_LENGTH)
    waiting = "agent" if not table.person_to_move else "handover" if table.in_handover else "person"
    return {
        "revision": table.revision,
        "title": artist.title,
        "rules": list(artist.rules),
        "svg": to_svg(scene),
        "description": scene.description,
        "status": artist.status(table.states),
        "mover": mover if table.running else None,
        "waiting": waiting if table.running else None,
        "seats": [
            {"name": artist.seat_name(seat), "player": name, "colour": artist.colours[seat], "score": scores[seat]}
            for seat, name in enumerate(table.names)
        ],
        "log": [
            {"number": number, "seat": seat, "name": game.action_name(action, seat)}
            for number, (action, seat) in enumerate(table.moves[first:], first + 1)
        ],
        "adviser": table.adviser.name,
        "can_undo": table.can_undo,
        "can_save": table.viewer is None,
        "controls": _controls(table, artist) if table.may_move else None,
    }


def _controls(table: Table, artist: Artist) -> Json:
    controls, legal = artist.controls(table.states), table.game.legal_actions(table.states).tolist()
    return {
        "prompt": controls.prompt,
        "legal": [{"action": action, "name": table.game.action_name(action, table.mover)} for action in legal],
        "buttons": [{"action": action, "name": name} for action, name in controls.buttons.items()],
        "tools": [
            {
                "name": tool.name,
                "radius": tool.radius,
                "handles": tool.handles,
                "on_pieces": tool.on_pieces,
                "targets": [{"action": action, "x": x, "y": y} for action, (x, y) in tool.targets.items()],
            }
            for tool in controls.tools
        ],
    }


def _preview(table: Table, artist: Artist, action: int) -> Json:
    table.check_turn()
    if action >= table.game.num_actions:
        raise table.game.refusal(table.states, action)
    try:
        table.check_move(action)
    except PetriError as error:
        return {"svg": to_group(artist.mark(action, table.mover, WARNING)), "refused": str(error)}
    preview, name = artist.preview(table.states, action), table.game.action_name(action, table.mover)
    return {"svg": to_group(preview.shapes), "words": f"{name}: {preview.words}" if preview.words else name}


def _advice(table: Table) -> Json:
    """The moves that the adviser might take, the likeliest first."""
    advice = table.advice()
    likeliest = np.argsort(-advice.probabilities, kind="stable")[: np.count_nonzero(advice.probabilities)].tolist()
    moves = [{"action": action, "probability": float(advice.probabilities[action])} for action in likeliest]
    return {"moves": moves, "samples": advice.samples, "value": advice.value}
