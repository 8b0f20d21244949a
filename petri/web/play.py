"""The page of `petri play`. All that the browser is told of a game is put together here."""

import threading
from collections.abc import Callable
from typing import Annotated

import numpy as np
from flask import Flask, Response, abort, request
from pydantic import Field

from petri.drawing.colours import WARNING
from petri.drawing.svg import to_group
from petri.errors import InvalidInputError, PetriError
from petri.files.schema import Model, validate
from petri.web import shown
from petri.web.server import cause, local_app
from petri.web.shown import Json
from petri.web.table import Table
from petri.web.turns import Turn, marks, turn_so_far, turns_of

_LOG_LENGTH = 60
_Number = Annotated[int, Field(strict=True, ge=0, lt=2**31)]


class _Request(Model):
    revision: _Number
    """Of the position that the page shows. Another tab, or a second click, may have changed the game since."""
    action: _Number | None = None
    step: _Number = 0
    rotate: Annotated[bool, Field(strict=True)] = False

    @property
    def given_action(self) -> int:
        if self.action is None:
            raise InvalidInputError("request: action is missing")
        return self.action


def play_app(table: Table) -> Flask:
    """A refusal is an ordinary answer, with `refused` saying why. An error status means a malformed request."""
    app, lock = local_app("play", lambda: table.viewer is not None), threading.Lock()
    last_page: str | None = None
    changes: dict[str, Callable[[_Request], None]] = {
        "move": lambda asked: table.move(asked.given_action),
        "advance": lambda _: table.advance(),
        "skip": lambda _: table.skip(),
        "reveal": lambda _: table.reveal(),
        "undo": lambda _: table.undo(),
        "restart": lambda asked: table.restart(asked.rotate),
    }
    questions: dict[str, Callable[[_Request], Json]] = {
        "preview": lambda asked: _preview(table, asked.given_action),
        "advice": lambda _: _advice(table),
        "look": lambda asked: _look(table, asked.step),
    }

    def note_page() -> None:
        """A handover is ended for one page only. Another tab, or a reload, may have somebody else in front of it."""
        nonlocal last_page
        if (page := request.headers.get("Petri-Page")) != last_page:
            table.cover()
        last_page = page

    def answer(verb: str, asked: _Request) -> Json:
        try:
            if verb in questions:
                return questions[verb](asked)
            changes[verb](asked)
        except (Exception, SystemExit) as error:  # An agent is anybody's code.
            if verb in ("advance", "skip") and table.agent_to_move:
                app.logger.error("An agent failed to move", exc_info=error)
                failure = f"{table.names[table.mover]} failed to move: {cause(error, table.viewer is not None)}"
                return {"refused": failure} | ({} if table.revision == asked.revision else {"state": _state(table)})
            if verb == "advice" and table.may_move:  # The adviser is shown no secret, so it can tell none.
                app.logger.error("The adviser failed", exc_info=error)
                return {"refused": f"{table.adviser.name} failed to advise: {cause(error, False)}"}
            if not isinstance(error, PetriError):
                raise
            return {"refused": str(error)}
        return {"state": _state(table)}

    @app.get("/api/state")
    def state() -> Json:
        with lock:
            note_page()
            return {"state": _state(table)}

    @app.post("/api/<verb>")
    def ask(verb: str) -> Json:
        if verb not in changes | questions:
            abort(404)
        try:
            asked = validate(_Request, request.get_json(), "request")
        except RecursionError:
            abort(400, "The request is nested too deep.")
        with lock:
            note_page()
            if asked.revision != table.revision:
                return {"stale": True, "state": _state(table)}
            return answer(verb, asked)

    @app.get("/replay.json")
    def replay() -> Response:
        with lock:
            content = table.replay().to_json()
        response = Response(content, mimetype="application/json")
        response.headers.set("Content-Disposition", "attachment", filename=f"{table.game.name}.json")
        return response

    return app


def _state(table: Table) -> Json:
    game, artist, turns = table.game, table.artist, turns_of(table.deeds)
    first, news = max(0, len(table.moves) - _LOG_LENGTH), _news(table, turns)
    waiting = "agent" if not table.person_to_move else "handover" if table.in_handover else "person"
    return {
        **shown.game(artist),
        **shown.table(artist, table.states, table.viewer, table.names, marks(table.deeds[news:])),
        "revision": table.revision,
        "waiting": waiting if table.running else None,
        "people": [seat for seat, agent in enumerate(table.seats) if agent is None],
        "turns": shown.turns(turns),
        "news": news,
        "log": [
            {"number": number, "seat": seat, "name": game.action_name(action, seat)}
            for number, (action, seat) in enumerate(table.moves[first:], first + 1)
        ],
        "adviser": table.adviser.name,
        "can_undo": table.can_undo,
        "can_save": table.viewer is None,
        "controls": _controls(table) if table.may_move else None,
    }


def _news(table: Table, turns: list[Turn]) -> int:
    """The first action to point out: that of the last turn, or of the agents' turns since a person's, one for each."""
    replies: dict[int, int] = {}
    for turn in reversed(turns):
        if table.seats[turn.seat] is None or turn.seat in replies:
            break
        replies[turn.seat] = turn.first
    return min(replies.values(), default=turns[-1].first if turns else 0)


def _look(table: Table, step: int) -> Json:
    """An earlier moment, as the person now at the screen saw it, whoever was then to move."""
    states = table.states_after(step)
    return shown.table(table.artist, states, table.viewer, table.names, marks(turn_so_far(table.deeds, step)))


def _controls(table: Table) -> Json:
    controls, legal = table.artist.controls(table.states), table.game.legal_actions(table.states).tolist()
    return {
        "prompt": controls.prompt,
        "half_made": controls.half_made,
        "legal": [{"action": action, "name": table.game.action_name(action, table.mover)} for action in legal],
        "buttons": [{"action": action, "name": name} for action, name in controls.buttons.items()],
        "tools": [
            {
                "name": tool.name,
                "radius": tool.radius,
                "handles": tool.handles,
                "on_pieces": tool.on_pieces,
                "harmful": tool.harmful,
                "targets": [{"action": action, "x": x, "y": y} for action, (x, y) in tool.targets.items()],
            }
            for tool in controls.tools
        ],
    }


def _preview(table: Table, action: int) -> Json:
    table.check_turn()
    if action >= table.game.num_actions:
        raise table.game.refusal(table.states, action)
    try:
        table.check_move(action)
    except PetriError as error:
        return {"svg": to_group(table.artist.mark(action, table.mover, WARNING)), "refused": str(error)}
    preview, labels = table.artist.preview(table.states, action), table.artist.controls(table.states).buttons
    name = labels.get(action, table.game.action_name(action, table.mover))
    return {"svg": to_group(preview.shapes), "words": f"{name}. {preview.words}" if preview.words else name}


def _advice(table: Table) -> Json:
    """The moves that the adviser might take, the likeliest first."""
    advice = table.advice()
    likeliest = np.argsort(-advice.probabilities, kind="stable")[: np.count_nonzero(advice.probabilities)].tolist()
    moves = [{"action": action, "probability": float(advice.probabilities[action])} for action in likeliest]
    return {"moves": moves, "samples": advice.samples, "value": advice.value}
