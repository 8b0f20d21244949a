"""Make Penicillin's books of openings. They are released, so this shows their method and must not replace them.

    python benchmarks/generate_openings.py small|standard|four|teams FOLDER [BATCHES]

Each batch of candidates is judged once and saved in FOLDER, so the command goes on where it stopped. It ends after
BATCHES new batches, or when it has enough openings and has written the two books.

Each spot of a candidate is placed by one of the sheet's placers, drawn by lot. Two networks' values may drop the
plainly lopsided ones. Then come rounds of playouts, the cheapest first, and in every round each side must take its
share of the points. Each playout is on another turn or reflection of the sheet, since a network plays each differently.
"""

import itertools
import json
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

import petri
from penicillin_env.game import Penicillin
from petri.compiled.record import Array
from petri.compiled.rng import SEED_BITS, generators
from petri.files.storage import write_atomically

NETWORK, OLD_NETWORK, SEARCH = "best-v2+search:0", "best-v1+search:0", "best-v2+search:4"
PLACERS = {NETWORK: 0.25, OLD_NETWORK: 0.15, "heuristic": 0.25, "careful": 0.35}
PLACERS_OF_FOUR = {NETWORK: 0.35, "heuristic": 0.5, "careful": 0.15}
"""On their crowded sheet, a spot that falls at random often decides the game."""
TRAINING, TEST = 1000, 200
SEARCHED_STEPS = 8
"""For each starting spot. By then the game is mostly decided, so the network finishes it for a search."""


class Round(NamedTuple):
    playouts: dict[str, int]
    """By agent, which takes every seat."""
    shares: tuple[float, float]
    """The least and the most of the points that the first side may take, or each side if there are more than two."""


class Sheet(NamedTuple):
    book: str
    candidates: int
    """In a batch."""
    values: tuple[float, float] | None
    """The first seat's mean value lies between these."""
    rounds: tuple[Round, ...]
    placers: dict[str, float] = PLACERS


SHEETS = {
    "small": Sheet(
        "small-openings",
        6000,
        (-0.3, 0.2),
        (
            Round({NETWORK: 6}, (1 / 6, 5 / 6)),
            Round({"heuristic": 1, OLD_NETWORK: 2, "planner:1": 3}, (1 / 6, 5 / 6)),
            Round({"planner:10": 4}, (1 / 4, 3 / 4)),
            Round({SEARCH: 4}, (1 / 4, 3 / 4)),
        ),
    ),
    # Here the first move is worth more the stronger the players are. Where these judges give the first seat half of
    # the points, a deeper search gives it 0.7, so they are asked for a third.
    "standard": Sheet(
        "openings",
        3000,
        (-0.16, 0.06),
        (
            Round({NETWORK: 4, OLD_NETWORK: 1, "heuristic": 1, "planner:1": 2}, (2 / 8, 4 / 8)),
            Round({"planner:10": 2, SEARCH: 4}, (1 / 6, 3 / 6)),
        ),
    ),
    "four": Sheet(
        "four-openings",
        2000,
        None,
        (
            Round({NETWORK: 4, "heuristic": 1, "planner:1": 7}, (1 / 12, 6 / 12)),
            Round({"planner:10": 8}, (0, 4 / 8)),
        ),
        PLACERS_OF_FOUR,
    ),
    "teams": Sheet(
        "teams-openings",
        2000,
        None,
        (
            Round({NETWORK: 4, "heuristic": 1, "planner:1": 3}, (3 / 8, 5 / 8)),
            Round({"planner:10": 4}, (1 / 4, 3 / 4)),
            Round({SEARCH: 4}, (1 / 4, 3 / 4)),
        ),
        PLACERS_OF_FOUR,
    ),
}


def cell_maps(game: Penicillin) -> Array:
    """(symmetries, cells): where each takes each cell."""
    return np.array([symmetry.actions[: game.params.rows * game.params.cols] for symmetry in game.symmetries()])


class Judges:
    """An opening is a row of cells, in the order of their placing."""

    def __init__(self, game: Penicillin, batch: int) -> None:
        self.game, self.maps, self.random = game, cell_maps(game), np.random.default_rng(batch)
        self.spots = game.players * game.params.starting_spots

    def _new_games(self, count: int) -> tuple[Array, Array]:
        seeds = self.random.integers(2**SEED_BITS, size=count + 1)
        return self.game.start(seeds[1:]), generators(int(seeds[0]), count)

    def _begin(self, openings: Array, times: int, turn: int = 0) -> tuple[Array, Array]:
        """Each opening so many times, under the symmetries from `turn` on."""
        states, rngs = self._new_games(len(openings) * times)
        cells = self.maps[(turn + np.arange(times))[:, None] % len(self.maps), openings[:, None]]
        self.game.play(states, np.repeat(np.arange(len(states)), self.spots), cells.ravel())
        return states, rngs

    def candidates(self, count: int, shares: dict[str, float]) -> Array:
        states, rngs = self._new_games(count)
        agents = [petri.load_agent(name, 0) for name in shares]
        for _ in range(self.spots):
            placers = self.random.choice(len(agents), count, p=list(shares.values()))
            for index, agent in enumerate(agents):
                which = np.flatnonzero(placers == index)
                self.game.play(states, which, agent.choose(self.game, states, which, rngs))
        turns = self.random.integers(len(self.maps), size=(count, 1))  # A network has its favourite corners.
        openings: Array = self.maps[turns, states["cell"][:, : self.spots]]
        return openings

    def values(self, name: str, openings: Array) -> Array:
        states, rngs = self._begin(openings, 2)
        values = petri.load_agent(name, 0).values(self.game, states, np.arange(len(states)), rngs)
        means: Array = np.asarray(values).reshape(-1, 2).mean(axis=1)
        return means

    def points(self, name: str, openings: Array, times: int) -> Array:
        """(openings, times, sides that are judged). Among more than two only a sole win counts, or peace would pass."""
        states, rngs = self._begin(openings, times, int(self.random.integers(len(self.maps))))
        agent = petri.load_agent(name, 0)
        for step in itertools.count():
            if not len(which := np.flatnonzero(states["status"] == 0)):
                break
            if step == SEARCHED_STEPS * self.spots and name.startswith("best-v2"):
                agent = petri.load_agent(NETWORK, 0)
            self.game.play(states, which, agent.choose(self.game, states, which, rngs))
        rewards = self.game.results(states)[0].reshape(-1, times, self.game.players)
        points: Array = (rewards[..., :1] + 1) / 2 if self.game.num_teams == 2 else rewards == 1
        return points


def judge_batch(variant: str, batch: int) -> list[list[int]]:
    sheet, judges, began = SHEETS[variant], Judges(Penicillin(variant), batch), time.process_time()
    openings = judges.candidates(sheet.candidates, sheet.placers)
    if sheet.values:
        values = (judges.values(NETWORK, openings) + judges.values(OLD_NETWORK, openings)) / 2
        openings = openings[(values > sheet.values[0]) & (values < sheet.values[1])]
    for playouts, (least, most) in sheet.rounds:
        scores = np.hstack([judges.points(name, openings, times) for name, times in playouts.items()]).mean(axis=1)
        openings = openings[((scores > least - 1e-9) & (scores < most + 1e-9)).all(axis=1)]
        print(
            f"batch {batch}, {time.process_time() - began:.0f} s: {', '.join(playouts)} gave the first seat",
            f"{scores[:, 0].mean():.3f} in {len(scores)} openings, and kept {len(openings)}",
            flush=True,
        )
    kept: list[list[int]] = openings.tolist()
    return kept


def unlike(openings: list[list[int]], game: Penicillin) -> list[list[int]]:
    """Those that differ in at least two spots from every earlier one, however the sheet is turned or reflected."""
    kept, seen, maps = [], set[frozenset[tuple[int, int]]](), cell_maps(game)
    for opening in openings:
        images = (frozenset(zip(cells, itertools.cycle(range(game.players)))) for cells in maps[:, opening].tolist())
        if seen.isdisjoint(all_but_one := {spots - {spot} for spots in images for spot in spots}):
            kept.append(opening)
            seen |= all_but_one
    return kept


def main(variant: str, folder: str, batches: str = "1000") -> None:
    torch.set_num_threads(1)
    game, left, kept = Penicillin(variant), int(batches), []
    Path(folder).mkdir(parents=True, exist_ok=True)
    for batch in itertools.count():
        if not (path := Path(folder) / f"{variant}-{batch}.json").exists():
            if (left := left - 1) < 0:
                sys.exit(f"{len(kept)} of {TRAINING + TEST} openings so far")
            write_atomically(path, json.dumps(judge_batch(variant, batch)).encode())
        if len(kept := unlike(kept + json.loads(path.read_text()), game)) >= TRAINING + TEST:
            break
    lines = [" ".join(map(str, kept[index])) + "\n" for index in np.random.default_rng(0).permutation(len(kept))]
    (Path(folder) / f"{SHEETS[variant].book}.txt").write_text("".join(lines[:TRAINING]))
    (Path(folder) / f"{SHEETS[variant].book}-test.txt").write_text("".join(lines[TRAINING : TRAINING + TEST]))


if __name__ == "__main__":
    main(*sys.argv[1:])
