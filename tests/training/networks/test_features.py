"""What features and agents must be blind to: hidden cards, and which way round a sheet lies."""

import random

import numpy as np
import pytest
import torch

import petri
from petri.compiled.rng import generators
from petri.search.gumbel import Gumbel
from petri.testing.playing import moves, started
from petri_training.agents.network import NetworkAgent
from petri_training.config import Network
from petri_training.networks.encoder import Encoder
from petri_training.networks.policy import Policy

ONLY = np.array([0])


def redealt(steps):
    """Pairs of environments that the mover cannot tell apart. Their hidden cards and their generators differ."""
    env, other, rng = started("fungal", variant="small"), started("fungal", variant="small"), random.Random(0)
    for seed in range(steps):
        env.reset(seed=seed)
        for _ in moves(env, seed=seed):
            position = env.position()
            idle = 1 - position["to_move"]
            unseen = position["hands"][idle] + position["draw_pile"]
            rng.shuffle(unseen)
            position["hands"][idle], position["draw_pile"] = unseen[:3], unseen[3:]
            other.reset(seed=1000 + steps, options={"position": position})
            if not np.array_equal(other.state(), env.state()):
                yield env, other
                if not (steps := steps - 1):
                    return
    raise AssertionError("too few positions had cards to swap")


def test_fungals_features_ignore_the_hidden_cards():
    for env, other in redealt(80):
        true, swapped = (Encoder(it.game, Network())(it.states, ONLY).arrays() for it in (env, other))
        assert [name for name in true if not np.array_equal(true[name], swapped[name])] == []


@pytest.mark.parametrize("name", ["careful", "heuristic", "mcts:50"])
def test_a_built_in_agent_ignores_the_hidden_cards(name):
    for seed, (env, other) in enumerate(redealt(40)):
        assert petri.load_agent(name, seed).act(env) == petri.load_agent(name, seed).act(other)


@pytest.mark.parametrize("central_critic", [False, True])
@pytest.mark.parametrize("search", [None, Gumbel(8)], ids=["alone", "search"])
def test_a_network_ignores_the_hidden_cards(search, central_critic):
    game = started("fungal", variant="small").game
    torch.manual_seed(0)
    policy = Policy(Network(width=8, central_critic=central_critic), game)
    if central_critic:  # As if it had learnt that the cards matter.
        torch.nn.init.normal_(policy.critic.value.weight)
    for seed, envs in enumerate(redealt(30)):
        agents = [NetworkAgent("net", policy, [game], search=search, seed=seed) for _ in envs]
        assert agents[0].act(envs[0]) == agents[1].act(envs[1])
        true, swapped = (agents[0].actor(game).decide(it.states, ONLY, generators(seed, 1), search)[1] for it in envs)
        assert np.array_equal(true.log_policy, swapped.log_policy)


def mirrored(position, cells):
    spots = [spot | {"cell": cells[spot["cell"]]} for spot in position["spots"]]
    joined = {key: [[cells[cell] for cell in each] for each in position[key]] for key in ("lines", "triangles")}
    chosen = None if position["chosen"] is None else cells[position["chosen"]]
    return position | joined | {"spots": spots, "chosen": chosen}


@pytest.mark.parametrize("players", [2, 3])
def test_penicillins_features_are_the_same_in_a_mirror(players):
    env, other = (started("penicillin", paper_mm=(140, 160), starting_spots=4, players=players) for _ in range(2))
    encode, phases = Encoder(env.game, Network()), set()
    grid = np.arange(15 * 13).reshape(env.view.grid)
    for _ in moves(env, ("heuristic", "heuristic", "careful")):
        position, true = env.position(), encode(env.states, ONLY)
        if len(position["triangles"]) > 1:  # They breed in the order of their cells, which a mirror changes.
            continue
        phases.add(position["phase"])
        for image in (grid[::-1], grid[:, ::-1], grid[::-1, ::-1]):
            cells = image.ravel()
            other.reset(options={"position": mirrored(position, cells.tolist())})
            seen = encode(other.states, ONLY)
            for name in ("summary", "pieces", "links"):
                np.testing.assert_allclose(getattr(seen, name), getattr(true, name), atol=1e-5, err_msg=name)
            actions = np.concatenate([*(kind * grid.size + cells for kind in range(4)), [4 * grid.size]])
            here, there = np.argsort(true.actions), np.argsort(actions[seen.actions])
            assert np.array_equal(true.actions[here], actions[seen.actions][there])
            assert np.array_equal(true.targets[here], seen.targets[there])
            np.testing.assert_allclose(true.moves[here], seen.moves[there], atol=1e-5)
    assert phases >= {"setup", "action", "link", "breed", "sacrifice"}
