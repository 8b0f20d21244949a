"""The benchmark's bookkeeping. Nothing here depends on how fast anything is."""

import json
import multiprocessing

import numpy as np
import pytest

import petri
from petri.bench import report, rows, workloads
from petri.bench.rows import Row
from petri.core.registry import game_names, make_game
from tests.commands import command


def fake(group, name, rates, is_rival=False):
    """A row whose timings of one second give these rates, and whose warm-ups give 1."""
    rates = iter(rates)
    return Row(group, "Lib", name, 1, 10, lambda seconds: next(rates) if seconds == 1 else 1, is_rival)


def fakes(_=None):
    return [
        fake("a", "ours", [90, 60, 1000]),
        fake("b", "alone", [5, 5, 5]),
        fake("a", "slow", [10, 10, 500], is_rival=True),
        fake("a", "fast", [30, 20, 40], is_rival=True),
    ]


def test_a_ratio_is_the_median_of_the_rounds_and_to_the_fastest_rival():
    ticks = []
    results = report.measure(fakes(), 1, 3, lambda: ticks.append(1))
    assert [row["name"] for row in results] == ["ours", "slow", "fast", "alone"]
    assert [row["ratio"] for row in results] == [3, 1 / 2, 1, None]
    ours = [results[0][key] for key in ("slowest", "steps_per_second", "fastest", "yardstick")]
    assert (ours, len(ticks)) == ([60, 90, 1000, "Lib fast"], 12)


def test_the_command_prints_a_table_or_one_json_object(monkeypatch):
    monkeypatch.setattr(rows, "petri_rows", fakes)
    words = ["bench", "--no-peers", "--seconds", 1, "--repeats", 3]
    result = json.loads(command(*words, "--json").out)
    assert (result["rows"][0]["ratio"], result["machine"]["packages"]["numpy"]) == (3, np.__version__)
    assert "a Lib ours 1 10 90 60 1,000 3.00" in " ".join(command(*words).out.split())


@pytest.mark.parametrize("name", game_names())
def test_petris_workloads_report_the_steps_and_bytes_that_they_make(name, monkeypatch):
    game, sizes, step = make_game(name, variant="small"), [], petri.Batch.step

    def counted(batch, actions):
        result = step(batch, actions)
        sizes.extend([result.observation[0].nbytes + result.action_mask[0].nbytes] * batch.num_envs)
        return result

    monkeypatch.setattr(petri.Batch, "step", counted)
    for view in game.views:
        batch = workloads.petri_batch(game, view, 32, 1, False)
        sizes.clear()
        assert [batch.bytes_per_step] * batch.play() == sizes
        for other in (workloads.petri_aec(game, view), workloads.zeroing(game, view, 32)):
            assert other.play() > 0
            assert other.bytes_per_step == batch.bytes_per_step


def test_one_slow_spell_does_not_pick_the_size(monkeypatch):
    rates = {1: iter([1e6] * 6), 2: iter([2e6, 1, 1, 2e6, 2e6, 2e6])}
    monkeypatch.setattr(rows, "rate", lambda workload, seconds: next(rates[workload]))
    assert rows._best_size(lambda size: size, (1, 2), 1) == (2, 2)


def test_a_timed_process_ends_quietly_with_the_benchmark():
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=rows._serve, args=(theirs, "fungal", "planes", 4, 0))
    process.start()
    ours.recv()
    ours.close()
    process.join()
    assert process.exitcode == 0


@pytest.mark.parametrize("name", game_names())
def test_games_are_spread_over_their_phases(name):
    batch = petri.make_batch(name, 64, seed=0)
    batch.reset()
    workloads.spread(batch)
    assert len(set(batch.states["steps"].tolist())) > 24


@pytest.mark.parametrize(
    ("peer", "make", "size"),
    [
        ("PettingZoo", lambda: workloads.pettingzoo_aec("connect_four_v3"), 6 * 7 * 2 + 7),
        ("OpenSpiel", lambda: workloads.open_spiel("go(board_size=9)"), 4 * (4 * 81 + 82)),
    ],
    ids=["PettingZoo", "OpenSpiel"],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_peer_plays_past_the_end_of_a_game(peer, make, size):
    if not rows.installed(peer):
        pytest.skip(f"needs {peer}")
    workload = make()
    assert workload.play() >= 100
    assert workload.bytes_per_step == size
