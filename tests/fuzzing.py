"""Feed every reader damaged copies of good input. Each must refuse in words, or accept something that is safe to play.

`python -m tests.fuzzing COUNT SEED` goes on until COUNT inputs are refused, under caps on memory and time.
"""

import copy
import importlib
import itertools
import json
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import petri
from petri.evaluation.replay import Replay
from petri.files.yaml import read_yaml
from petri.testing.invariants import Inspector
from petri.testing.playing import MOSTLY_CAREFUL, assert_the_mask_is_the_law, moves, snapshot, started, through_json
from petri.tournament.config import load_tournament
from petri_training import load_config

SAMPLES = Path(__file__).with_name("formats") / "v1"
MEMORY_BYTES, SECONDS_EACH = 2**30, 2

ODD_VALUES = [
    *(None, True, False, 0, -1, 1, 2, 8, 127, 128, 255, 256, 4096, 32768, 2**31, 2**63, -(2**63) - 1, 10**400),
    *(0.5, -0.0, 1e-320, 1e308, float("inf"), float("nan")),
    *("", " ", "0", "1e6", "1e999999", "snan", "1_0", "one", "\0", "\ud800", "é" * 5000, "{0}%s", "a.b", "..", "tiny"),
    *([], {}, [[]], [None], [0], [[0, 0]], [0, 0, 0], {"": {}}, {"version": 1}, {"A": 1, "a": 2}, [0] * 200),
]
ODD_TEXT = [
    *"\t\n\r\0\x1b\x85\xa0\ufeff\u2028:,-[]{}\"'#&*!|>%@`?=\\",
    *(
        "- ",
        ": ",
        "? ",
        "&a ",
        "*a",
        "&a [*a]",
        "<<: ",
        "<<: *a\n",
        "---\n",
        "...\n",
        "%YAML 1.1\n---\n",
        "%YAML 9.9\n",
    ),
    *(f"!!{tag} " for tag in ("int", "float", "bool", "null", "binary", "timestamp", "set", "omap", "pairs", "map")),
    *("!!seq ", "!!str ", "!!merge ", "!!python/name:int ", "2024-13-45", "2024-01-01", "0x_", "0o9", "1e400", ".nan"),
    *('"\\ud800"', '"\\UFFFFFFFF"', "9" * 5000, "0x" + "f" * 5000, "[" * 2000, "{" * 2000),
]
PHASES = ["setup", "action", "paid_action", "link", "breed", "sacrifice", "over"]


def places(data):
    """Every (container, key) within some JSON-like data."""
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for key in keys:
        yield data, key
        yield from places(data[key])


def with_odd_data(data, rng):
    """Small changes are the likeliest, since they make the inputs that are nearly right."""
    data = json.loads(json.dumps(data))
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        everywhere = list(places(data))
        if not everywhere:
            break
        inside, key = rng.choice(everywhere) if rng.random() < 0.7 else (data, rng.choice(list(data)))
        value, (other, other_key), change = inside[key], rng.choice(everywhere), rng.randrange(10)
        if change < 4 and isinstance(value, int | float):
            inside[key] = not value if isinstance(value, bool) else value + rng.choice([-13, -2, -1, -1, 1, 1, 2, 13])
        elif change < 4 and value in PHASES:
            inside[key] = rng.choice(PHASES)
        elif change == 4:
            del inside[key]
        elif change == 5:
            inside[key] = copy.deepcopy(other[other_key])
        elif change == 6 and isinstance(inside, list):
            inside.insert(rng.randrange(len(inside)), copy.deepcopy(value))
        elif change == 6:
            inside[rng.choice([str(key).upper(), f"{key}s", *(it for it in ODD_VALUES if isinstance(it, str))])] = value
        else:
            inside[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    return data


def with_odd_text(text, rng):
    for _ in range(rng.choice([1, 1, 2, 3])):
        starts = [index + 1 for index, letter in enumerate(text) if letter in " \n["]
        at = rng.choice(starts) if starts and rng.random() < 0.7 else rng.randrange(len(text) + 1)
        stop = rng.choice([at, at, at + 1, at + 8, (text + "\n").index("\n", at)])
        text = text[:at] + rng.choice([*ODD_TEXT, "", "", text[max(0, at - 40) : at]]) + text[stop:]
    raw = bytearray(text.encode(rng.choice(["utf-8"] * 8 + ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])))
    if raw and rng.random() < 0.1:
        raw[rng.randrange(len(raw))] = rng.randrange(256)
    return raw[: rng.randrange(len(raw) + 1)] if rng.random() < 0.1 else raw


def assert_safe_to_play(env, rng):
    """The position survives a round trip, and it and the next moves keep every invariant."""
    assert snapshot(through_json(env)) == snapshot(env)
    assert env.game.text(env.states)
    assert_the_mask_is_the_law(env)
    batch = petri.make_batch(env.game, 1, rng.randrange(100), copy=False, observation=rng.choice([*env.game.views]))
    inspector = Inspector(batch, importlib.import_module(f"{env.game.name}_env.invariants"))
    step = batch.adopt(env.states.copy())
    for _ in range(30):
        assert inspector.first_broken(step) is None
        step = batch.step(batch.sample(rng.choice(["careful", "heuristic", "random"])))


def read_layout(path, rng):
    env = petri.make("fungal", variant=path)
    assert petri.make("fungal", **env.game.parameters()).game.boards.tobytes() == env.game.boards.tobytes()
    env.reset(seed=0)
    assert_safe_to_play(env, rng)


def read_replay(path, rng):
    replay = Replay.load(path)
    replay.save(path)
    assert Replay.load(path).states().tobytes() == replay.states().tobytes()


FILES = {
    "layout.yaml": read_layout,
    "train.yaml": lambda path, rng: load_config(path).resolved(),
    "tournament.yaml": lambda path, rng: load_tournament(path).resolved().pairings(),
    "replay.json": read_replay,
}
TABLES = {
    "penicillin position": ("penicillin", {"variant": "small", "players": 3, "allow_pass": True}),
    "fungal position": ("fungal", {"variant": "small"}),
}


def files(name, folder, rng):
    """Endless pairs of a damaged input and what reads it."""
    path, text, data = folder / name, (SAMPLES / name).read_text("utf-8"), read_yaml(SAMPLES / name)[0]
    while True:
        content = with_odd_text(text, rng) if rng.random() < 0.6 else json.dumps(with_odd_data(data, rng)).encode()
        path.write_bytes(content)
        yield content, lambda: FILES[name](path, rng)


def positions(name, folder, rng):
    game, options = TABLES[name]
    env, by_phase = started(game, **options), {}
    for _ in moves(env, (*MOSTLY_CAREFUL, "heuristic", "heuristic")):
        by_phase.setdefault(env.position().get("phase"), []).append(env.position())

    def read(position):
        before = env.states.tobytes()
        try:
            env.reset(seed=0, options={"position": position})
        except petri.PetriError:
            assert env.states.tobytes() == before
            raise
        assert_safe_to_play(env, rng)

    while True:
        position = with_odd_data(rng.choice(rng.choice([*by_phase.values()])), rng)
        yield position, lambda position=position: read(position)


READERS = dict.fromkeys(FILES, files) | dict.fromkeys(TABLES, positions)


def verdicts(name, seed, folder):
    """Endless "refused" or "accepted". Anything else is raised, with the input that caused it."""
    for given, read in READERS[name](name, folder, random.Random(f"{name} {seed}")):
        try:
            try:
                read()
                verdict = "accepted"
            except petri.InvalidInputError as error:
                verdict, message = "refused", str(error)
                assert name in message or name in TABLES, "the message should name the file"
                assert message.encode(), "the message should be fit to print"
        except Exception as error:
            error.add_note(f"{name}: {given!r:.2000}")
            raise
        yield verdict


def capped(count, seed):
    """Past a cap the process dies, even in compiled code. Time spent compiling does not count."""
    import resource
    import signal

    from numba.core import event

    def allow(seconds):
        signal.setitimer(signal.ITIMER_PROF, seconds)

    class Compiling(event.Listener):
        depth = 0

        def on_start(self, started):
            self.depth += 1
            allow(0)

        def on_end(self, ended):
            self.depth -= 1
            allow(0 if self.depth else SECONDS_EACH)

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    tally = Counter()
    with tempfile.TemporaryDirectory() as folder, event.install_listener("numba:compiler_lock", Compiling()):
        for name, stream in itertools.cycle([(name, verdicts(name, seed, Path(folder))) for name in READERS]):
            allow(SECONDS_EACH)
            verdict = next(stream)
            tally.update([verdict, f"{name} {verdict}"])
            if tally["refused"] == count:
                break
    allow(0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return dict(sorted(tally.items())) | {"seconds": round(time.process_time()), "peak MB": peak // 1024}


if __name__ == "__main__":
    print(json.dumps(capped(*map(int, sys.argv[1:])), indent=1))
