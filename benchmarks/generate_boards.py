"""Make Fungal Feud's two sets of boards. They are released, so this shows their method and must not replace them.

    python benchmarks/generate_boards.py FOLDER

Boards are drawn at random, no two with the same blocked and control cells. One is kept if it is playable: in `GAMES`
games between two `heuristic`, at least `DECIDED` have a winner, each seat wins `SEAT` of them, and they last `TURNS`.
"""

import itertools
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import petri
from fungal_env.hexgrid import Hex, distances, half_turn, neighbours
from fungal_env.params import Layout, Terrain, load_layout, unfairness
from petri.compiled.rng import generators, spawn

SIZES = {"generated": 1000, "generated-test": 100}
GAMES, DECIDED, SEAT, TURNS = 200, 0.9, 0.3, 10


def candidates(layout: Layout, generator: random.Random) -> Iterator[Terrain]:
    """Two control areas of 1 to 3 cells, neither beside a core; 2 to 6 blocked cells; 16 to 22 tiles."""

    def turned(cells: list[Hex]) -> list[Hex]:
        return sorted(half_turn(cell, layout.cells) for cell in cells)

    inner = [cell for cell, steps in sorted(distances(layout.cores, layout.cells).items()) if steps > 1]
    seen = set()
    while True:
        area = [generator.choice(inner)]
        for _ in range(generator.randrange(3)):
            beside = {near for cell in area for near in neighbours(cell) if near in inner}
            area.append(generator.choice(sorted(beside - set(area))))
        stones = generator.sample(layout.order, generator.randint(1, 3))
        areas = sorted([sorted(area), turned(area)])
        blocked, tiles = sorted(stones + turned(stones)), generator.randint(16, layout.tiles)
        terrain = Terrain.model_validate({"blocked": blocked, "control_areas": areas, "tiles": tiles})
        apart = min(distances(area, layout.cells)[cell] for cell in turned(area)) > 1
        shape = terrain.blocked, frozenset(terrain.control)
        if apart and shape not in seen and not unfairness(layout.cells, layout.cores, terrain):
            seen.add(shape)
            yield terrain


def is_playable(terrain: Terrain) -> bool:
    game = petri.make_game("fungal", **frame().model_dump() | {"boards": [terrain.model_dump()]})
    states, rngs, agent = game.start(spawn(0, GAMES)), generators(0, GAMES), petri.load_agent("heuristic")
    while len(which := np.flatnonzero(states["status"] == 0)):
        game.play(states, which, agent.choose(game, states, which, rngs))
    wins = (game.results(states)[0] > 0).mean(axis=0)
    return wins.sum() >= DECIDED and wins.min() >= SEAT and states["turn"].mean() >= TURNS


def frame() -> Layout:
    return load_layout("generated", {"boards": "fixed"})


def playable() -> Iterator[Terrain]:
    return filter(is_playable, candidates(frame(), random.Random(0)))


def main(folder: str) -> None:
    boards = list(itertools.islice(playable(), sum(SIZES.values())))
    random.Random(1).shuffle(boards)  # Late draws have more stones, as the others run out.
    for name, size in SIZES.items():
        lines = (json.dumps(boards.pop().model_dump(), separators=(",", ":")) + "\n" for _ in range(size))
        (Path(folder) / f"{name}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
