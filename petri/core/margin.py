"""What a trainer values a finished game at: its reward, blended with the score margin.

A bare win or loss says nothing about play in a game that is already decided. The margin still does.
"""

import math

from petri.compiled.jit import jit
from petri.compiled.record import Array


@jit
def blend(rewards: Array, scores: Array, terminated: bool, margin: tuple[float, float], values: Array) -> None:
    """Write each seat's value. `margin` is (weight, scale in points). The values sum to 0, and are 0 on truncation."""
    weight, scale = margin
    for seat in range(len(rewards)):
        lead = 0.0
        for other in range(len(rewards)):
            lead += math.tanh((scores[seat] - scores[other]) / scale) / (len(rewards) - 1)
        values[seat] = (1 - weight) * rewards[seat] + weight * lead if terminated else 0.0


@jit
def blend_games(rewards: Array, scores: Array, terminated: Array, margin: tuple[float, float], values: Array) -> None:
    for game in range(len(rewards)):
        blend(rewards[game], scores[game], terminated[game], margin, values[game])
