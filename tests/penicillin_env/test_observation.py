"""Every channel is worked out here from the position alone."""

import numpy as np
import pytest

from petri.testing.playing import moves, play, started
from tests.penicillin_env.sheets import FAR, PASS, A, B, C, link, open_triangle, sheet, spot

PHASES = ["setup", "action", "paid_action", "link", "breed", "sacrifice", "over"]


def expected(env, position, seat, kind):
    players, (_, cols, _) = env.game.players, env.game.view("planes").shape
    table = {channel.name: np.zeros(env.view.grid, int) for channel in env.view.channels}
    turn = {
        "phase": 1 + PHASES.index(position["phase"]),
        "to_move": (position["to_move"] - seat) % players,
        "passes": position["passes"],
    }
    for name, value in turn.items():
        table[name].flat[0] = value
    spots = position["spots"]
    index = {spot["cell"]: row for row, spot in enumerate(spots)}
    for it in spots:
        cell, owner, (row, col) = it["cell"], (it["owner"] - seat) % players, divmod(it["cell"], cols)
        partners = [start + end - cell for start, end in position["lines"] if cell in (start, end)]
        values = turn | {"own": owner == 0, "opponent": owner} | {key: it[key] for key in ("damage", "feelers", "bred")}
        values["chosen"] = cell == position["chosen"]
        for corners in position["triangles"]:
            if cell in corners:
                values["triangle"] = 2 if cell == corners[2] else 1
        if kind == "planes":
            for line, other in enumerate(partners):
                values |= {f"line_{line}_rows": other // cols - row, f"line_{line}_cols": other % cols - col}
        else:
            values |= {"row": row, "col": col}
            values |= {f"line_{line}": index[other] + 1 for line, other in enumerate(partners)}
        for name, value in values.items():
            table[name][(row, col) if kind == "planes" else index[cell]] = value
    return np.stack(list(table.values()), axis=-1)


@pytest.mark.parametrize("kind", ["planes", "spots"])
def test_every_channel_says_what_the_position_says(kind):
    env = started("penicillin", variant="small", players=3, allow_pass=True, observation=kind)
    phases, used = set(), np.zeros(len(env.view.channels), bool)

    def check():
        position = env.position()
        phases.add(position["phase"])
        for seat, agent in enumerate(env.possible_agents):
            seen = env.observe(agent)
            np.testing.assert_array_equal(seen["observation"], expected(env, position, seat, kind))
            assert env.observation_space(agent).contains(seen)
            assert seen["action_mask"].any() == (seat == position["to_move"] and position["phase"] != "over")
            used[:] |= seen["observation"].reshape(-1, len(used)).any(axis=0)
        assert np.array_equal(env.state(), expected(env, position, 0, kind))
        assert env.state_space.contains(env.state())

    for seed in range(3):
        env.reset(seed=seed)
        for _ in moves(env, seed=seed):
            check()
        check()
    assert phases == set(PHASES)
    assert [channel.name for channel, was in zip(env.view.channels, used, strict=True) if not was] == []


@pytest.mark.parametrize("kind", ["planes", "spots"])
def test_the_longest_line_fits_the_bounds(kind):
    position = {"spots": [{"cell": 0, "owner": 0}, {"cell": 127, "owner": 0}], "lines": [[0, 127]]}
    env = started("penicillin", position=position, paper_mm=(1290, 20), observation=kind)
    assert env.observation_space("player_0").contains(env.observe("player_0"))
    np.testing.assert_array_equal(env.state(), expected(env, env.position(), 0, kind))


@pytest.mark.parametrize("kind", ["planes", "spots"])
def test_positions_with_different_futures_look_different(kind):
    d, options = (12, 12), {"observation": kind, "allow_pass": True}
    square = [spot(at, feelers=3) for at in (A, B, C, d)] + [spot(FAR, 1)]
    ring = [(A, B), (A, C), (d, B), (d, C)]
    envs = [
        sheet(*square, **options),
        sheet(*square, phase="paid_action", **options),
        sheet(*square, phase="sacrifice", **options),
        play(sheet(*square, **options), PASS),
        play(sheet(*square, **options), link(A)),
        play(sheet(*square, **options), link(B)),
        sheet(*square, lines=[(A, B), (C, d)], **options),
        sheet(*square, lines=[(A, C), (B, d)], **options),
        play(sheet(*square, lines=ring, **options), link(B), link(C)),
        play(sheet(*square, lines=ring, **options), link(B), link(C), PASS),
        open_triangle(spot(d), phase="sacrifice", **options),
        open_triangle(spot(d, bred=True), phase="sacrifice", **options),
        open_triangle(spot(d, damage=1), phase="sacrifice", **options),
    ]
    for agent in ("player_0", "player_1"):
        assert len({env.observe(agent)["observation"].tobytes() for env in envs}) == len(envs)
