"""The baselines and the attack on Fungal Feud `tiny`, beside exact figures, and the gain from a second worker.

python benchmarks/baselines.py nashconv   # each ready config's NashConv, and its CPU time
python benchmarks/baselines.py attack     # the share of the best response's gain that an attack finds
python benchmarks/baselines.py workers    # samples a second with two workers, over one; run nothing else meanwhile
"""

import statistics
import sys
import tempfile
import time

import petri
from petri.exact.exploitability import exploitability
from petri_training import run_attack, train

TINY = petri.make_game("fungal", variant="tiny")


def nashconv(**overrides: object) -> None:
    for name in ("fungal-tiny-mmd", "fungal-tiny-nfsp", "fungal-tiny-psro"):
        with tempfile.TemporaryDirectory() as folder:
            started = time.process_time()
            result = train(name, folder, show_progress=False, **overrides)
            seconds = time.process_time() - started
            figure = exploitability(TINY, result.folder / "checkpoints" / "last.safetensors").nash_conv
            print(f"{name}: NashConv {figure:.3f} after {result.steps:,} steps and {seconds:.0f} s", flush=True)


def attack() -> None:
    with tempfile.TemporaryDirectory() as folder:
        half_trained = train("fungal-tiny", folder, steps=100_000, show_progress=False).folder
        for name, victim in (("careful", "careful"), ("heuristic", "heuristic"), ("half-trained", half_trained)):
            most = statistics.mean(exploitability(TINY, victim).best_responses)
            result = run_attack(TINY, victim, games=20_000, quiet=True)
            share, low, high = ((2 * score - 1) / most for score in (result["score"], *result["interval"]))
            print(f"{name}: score {result['score']:.3f}, which is {share:.2f} ({low:.2f} to {high:.2f}) of the gain")


def samples_a_second(config: str, workers: int, rollouts: int) -> float:
    """Of worker 0 times the workers, from the second rollout on. No evaluation falls among them."""
    rows = []

    def note(metrics: dict[str, float], _: int) -> None:
        rows.append((time.perf_counter(), metrics["samples"]))
        if len(rows) > rollouts:
            raise StopIteration

    with tempfile.TemporaryDirectory() as folder:
        train(config, folder, workers=workers, callbacks=[note], show_progress=False, **{"evaluation.every": 10**9})
    return workers * sum(samples for _, samples in rows[1:]) / (rows[-1][0] - rows[0][0])


def workers(rounds: int = 3, rollouts: int = 4) -> None:
    for config in ("fungal-ppo", "penicillin-ppo"):
        pairs = [[samples_a_second(config, count, rollouts) for count in (1, 2)] for _ in range(rounds)]
        one, two = (statistics.median(rates) for rates in zip(*pairs, strict=True))
        ratios = ", ".join(f"{second / first:.2f}" for first, second in pairs)
        print(f"{config}: {one:,.0f} samples/s with one worker, {two:,.0f} with two; ratios {ratios}", flush=True)


if __name__ == "__main__":
    {"nashconv": nashconv, "attack": attack, "workers": workers}[sys.argv[1]]()
