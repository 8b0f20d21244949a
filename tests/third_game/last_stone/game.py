"""Last Stone, as Petri sees it."""

from typing import Annotated

import numpy as np
from pydantic import Field

from last_stone import engine
from petri.compiled.record import dtype_of
from petri.core.game import Game
from petri.core.rules import MAX_PLAYERS
from petri.core.view import Channel, View
from petri.errors import InvalidInputError, choose
from petri.files.schema import Count, Model, Natural, validate


class Params(Model):
    players: Annotated[Count, Field(ge=2, le=MAX_PLAYERS)] = 2
    stones: Annotated[Count, Field(le=100)] = 10


class Position(Model):
    player: Natural
    heap: Count


class LastStone(Game):
    name = "stones"
    variants = ("standard",)
    rules = know_how = engine

    def __init__(self, /, variant=None, **parameters):
        choose("variant", variant or "standard", self.variants)
        self.params = params = validate(Params, parameters, self.name)
        self.players, self.num_actions = params.players, engine.MOST
        self.boards = np.array([(params.players, params.stones)], dtype_of(engine.Board))
        self.state_dtype = dtype_of(engine.State)
        channels = Channel("heap", 1), Channel("to_move", params.players - 1)
        self.views = {"planes": View(engine.planes, (1, params.stones + 1), channels)}

    def parameters(self):
        return self.params.model_dump()

    def position(self, states):
        return {field: int(states[field][0]) for field in Position.model_fields}

    def restore(self, states, data):
        position = validate(Position, data, "position")
        if position.player >= self.players or position.heap > self.params.stones:
            raise InvalidInputError(f"there are only {self.players} players and {self.params.stones} stones")
        states["player"], states["heap"] = position.player, position.heap

    def action_name(self, action, seat):
        return f"take {action + 1}"

    def why_illegal(self, states, action):
        return f"the heap has only {states['heap'][0]}"

    def text(self, states):
        return f"{'o' * states['heap'][0]} player_{states['player'][0]}"
