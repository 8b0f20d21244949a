"""Games as another package might register them, with no drawing of their own."""

from fungal_env.game import Fungal
from penicillin_env.game import Penicillin
from petri.core.game import Game


class Undrawn(Penicillin):
    name = "undrawn"
    artist = Game.artist


class UndrawnCards(Fungal):
    name = "undrawn_cards"
    artist = Game.artist
