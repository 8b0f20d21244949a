"""The milliseconds that an agent takes over a step, when it plays one game at a time against itself on one thread.

python benchmarks/thinking_time.py GAME AGENT... [--variant NAME] [--games N]
"""

import argparse
import statistics
import time
from collections.abc import Iterator

import torch

import petri


def step_times(env: petri.Env, agent: petri.Agent, seed: int) -> Iterator[float]:
    env.reset(seed)
    while not any(env.last(observe=False)[2:4]):
        started = time.perf_counter()
        action = agent.act(env)
        yield 1000 * (time.perf_counter() - started)
        env.step(action)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("game")
    parser.add_argument("agents", nargs="+")
    parser.add_argument("--variant")
    parser.add_argument("--games", type=int, default=5)
    given = parser.parse_args(arguments)
    torch.set_num_threads(1)
    for name in given.agents:
        env, agent = petri.make(given.game, variant=given.variant), petri.load_agent(name, 0)
        _compiling, *games = (list(step_times(env, agent, seed)) for seed in range(1 + given.games))
        times = [each for game in games for each in game]
        print(f"{name}: {statistics.fmean(times):.1f} ms a step, and at most {max(times):.0f}, in {len(times)} steps")


if __name__ == "__main__":
    main()
