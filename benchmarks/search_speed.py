"""Simulations a second of `mcts:400` over whole games, and of OpenSpiel's C++ MCTSBot from the start of `hex`.

python benchmarks/search_speed.py
"""

import statistics
import sys
import time

import numpy as np
import pyspiel

import petri

SIMULATIONS = 400


def petri_rate(game: str, seed: int) -> float:
    """Search plays both seats. Forced moves, which take no search, count for their time only."""
    env, agent, searched = petri.make(game), petri.load_agent(f"mcts:{SIMULATIONS}", seed), 0
    env.reset(seed)
    started = time.perf_counter()
    while (turn := env.last())[0] is not None and not (turn[2] or turn[3]):
        searched += np.count_nonzero(turn[0]["action_mask"]) > 1
        env.step(agent.act(env))
    return float(searched * SIMULATIONS / (time.perf_counter() - started))


def open_spiel_rate(seed: int, searches: int = 20) -> float:
    game = pyspiel.load_game("hex")
    bot = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, seed), 2.0, SIMULATIONS, 1000, False, seed, False)
    started = time.perf_counter()
    for _ in range(searches):
        bot.step(game.new_initial_state())
    return searches * SIMULATIONS / (time.perf_counter() - started)


def main(repeats: int = 5) -> None:
    rounds = [
        (open_spiel_rate(seed), petri_rate("fungal", seed), petri_rate("penicillin", seed))
        for seed in range(1 + repeats)
    ]
    peer, *ours = (statistics.median(rates) for rates in zip(*rounds[1:], strict=True))
    print(f"OpenSpiel hex: {peer:,.0f} simulations/s")
    for game, rate in zip(("fungal", "penicillin"), ours, strict=True):
        print(f"Petri {game}: {rate:,.0f} simulations/s, ratio {rate / peer:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
