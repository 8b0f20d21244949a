"""Each loss on an example small enough to work by hand, and each algorithm on a game small enough to learn at once."""

import dataclasses
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import petri
from petri.evaluation.match import play_match
from petri_training import Outputs, Sample
from petri_training.algorithms import alphazero, losses
from petri_training.algorithms.optimisation import means
from petri_training.networks.inputs import Inputs
from petri_training.rollout.transitions import Transitions
from tests.playing import quick
from tests.training.runs import algorithm, train


class Stated(torch.nn.Module):
    """Two positions of two moves each."""

    def __init__(self, probabilities, values):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.tensor(probabilities).log())
        self.values = torch.nn.Parameter(torch.tensor(values))

    def forward(self, inputs):
        return self.logits.log_softmax(1).flatten(), self.values

    def evaluate(self, inputs):
        return [Outputs(*(it.detach().numpy() for it in self(inputs)))]


def transitions(probabilities, choices, values):
    nothing, two = np.zeros(0), np.array([2, 2])
    inputs = Inputs(nothing, nothing, np.zeros(2, np.int64), 0 * two, two, *[nothing] * 5)
    log_policy = np.log(np.ravel(probabilities), dtype=np.float32)
    return Transitions(inputs, log_policy, np.array(choices), np.array(values, np.float32), *[nothing] * 4)


def test_ppo():
    policy = Stated([[0.75, 0.25], [0.45, 0.55]], [0.5, 0.0])
    batch = transitions([[0.5, 0.5], [0.5, 0.5]], choices=[0, 1], values=[0.0, 0.2])
    ppo = algorithm(clip=0.2, value_weight=2, entropy=0.1, final_entropy_share=0)
    metrics = ppo.loss(*policy(batch.inputs), batch, np.array([0.8, -0.4], np.float32), progress=0.5)
    # The advantages become +1 and -1. The ratios are 1.5, which is clipped to 1.2, and 1.1. The returns are 0.8, -0.2.
    entropy = (0.562335 + 0.688139) / 2
    expected = {"policy_loss": -(1.2 - 1.1) / 2, "value_loss": (0.09 + 0.04) / 2, "entropy": entropy}
    expected |= {"loss": -0.05 + 2 * 0.065 - 0.05 * entropy, "clip_fraction": 0.5}
    expected |= {"kl": (0.5 - math.log(1.5) + 0.1 - math.log(1.1)) / 2}
    assert means([metrics]) == pytest.approx(expected, abs=1e-5)

    algorithm(value_weight=0, entropy=0).loss(*policy(None), batch, np.array([0.8, -0.4]), 0)["loss"].backward()
    # A clipped move teaches nothing more. The other was bad, so descent lowers its logit: 1.1 * 0.45 / 2.
    assert policy.logits.grad.flatten().tolist() == pytest.approx([0, 0, -0.2475, 0.2475], abs=1e-5)


@pytest.mark.parametrize("magnet", ["uniform", "refreshed"])
def test_mmd(magnet):
    policy, advantages = Stated([[0.75, 0.25], [0.5, 0.5]], [0.5, 0.0]), np.array([0.8, -0.4], np.float32)
    batch = transitions([[0.75, 0.25], [0.2, 0.8]], choices=[0, 1], values=[0.0, 0.2])
    mmd = algorithm(algorithm="mmd", magnet=magnet, magnet_weight=0.4, final_magnet_share=0.5, proximal_weight=2)
    if magnet == "refreshed":
        mmd.magnet = Stated([[0.5, 0.5], [0.9, 0.1]], [0.0, 0.0])
    metrics, plain = (it.loss(*policy(None), batch, advantages, progress=0.5) for it in (mmd, algorithm(entropy=0)))
    to_magnet = (math.log(2) - 0.562335 + (magnet == "refreshed") * math.log(0.5 / 0.3)) / 2
    to_gatherer = math.log(0.5 / 0.4) / 2
    assert metrics["magnet_kl"] == pytest.approx(to_magnet, abs=1e-5)
    assert (metrics["loss"] - plain["loss"]).item() == pytest.approx(0.3 * to_magnet + 2 * to_gatherer, abs=1e-5)


@given(st.integers(0, 2**32), st.floats(0.05, 0.5), st.floats(-3, 3))
@quick
def test_the_compiled_terms_have_the_values_and_the_gradients_of_their_formulas(seed, clip, factor):
    generator = np.random.default_rng(seed)
    now, then = generator.dirichlet([1, 1], (2, 2)).astype(np.float32).clip(1e-3)
    policy, batch = Stated(now, [0.5, -0.1]), transitions(then, choices=generator.integers(2, size=2), values=[0, 0])
    log_policy, values = policy(None)
    advantages, old = generator.standard_normal(2, np.float32), torch.tensor(batch.log_policy)
    ratio, normalised = (log_policy - old)[batch.chosen].exp(), torch.tensor(np.sign(advantages - advantages.mean()))
    surrogate = torch.minimum(ratio * normalised, ratio.clamp(1 - clip, 1 + clip) * normalised).mean()
    pairs = [
        (losses.clipped_surrogate(log_policy, batch, advantages, clip)[0], surrogate),
        (losses.squared_error(values, advantages), (values - torch.tensor(advantages)).square().mean()),
        (losses.divergence(log_policy, batch, batch.log_policy), log_policy.exp() @ (log_policy - old) / 2),
        (losses.entropy(log_policy, batch), log_policy.exp() @ log_policy / -2),
        (losses.imitation(log_policy, batch), old.exp() @ (old - log_policy) / 2),
    ]
    pairs.append(tuple(a + factor * b - c for a, b, c in zip(*pairs[:3], strict=True)))
    for term, formula in pairs:
        found, expected = (
            [it, *torch.autograd.grad(3 * it, [policy.logits, values], retain_graph=True, materialize_grads=True)]
            for it in (term.tensor(), formula)
        )
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


def test_nfsp():
    nfsp = algorithm(algorithm="nfsp", gamma=0.5, reservoir_capacity=9)
    nfsp.response = nfsp.average = Stated([[0.75, 0.25], [0.5, 0.5]], [0.5, 0.0])
    nfsp.target = Stated([[0.5, 0.5], [0.5, 0.5]], [0.4, 0.9])
    inputs = dataclasses.replace(transitions([1] * 4, [0, 0], [0, 0]).inputs, actions=np.array([3, 5, 0, 7]))
    rewards, discounts = np.array([[0, -1], [0.5, 0]], np.float32)
    sample = Sample(inputs, np.array([5, 0]), rewards, np.array([False, True]), inputs, discounts, *[None] * 3)
    # The first move's Q is 0.5 - log 3, and its target 0.5 * 0.4. The second's is 0, and its game has ended with -1.
    assert nfsp.td_loss(sample).item() == pytest.approx(((0.3 - math.log(3)) ** 2 + 1) / 2, abs=1e-5)
    assert nfsp.imitation_loss(sample).item() == pytest.approx((math.log(4) + math.log(2)) / 2, abs=1e-5)


def test_klent():
    klent = algorithm(algorithm="klent", entropy=0.25, kl_weight=0.25, value_weight=2)
    policy, moves = Stated([[0.2, 0.8], [0.5, 0.5]], [0.5, 0.0]), torch.tensor([[0.0], [0.0], [0.0], [math.log(3) / 2]])
    policy.embed = lambda inputs: Outputs(*policy(inputs), None, moves)
    klent.policy, klent.q_head = policy, torch.nn.Identity()
    batch = transitions([[1 / 3, 2 / 3], [0.25, 0.75]], choices=[0, 1], values=[0.5, 0.4])
    # Where the Qs are equal, the odds become their square root. A Q that is higher by log(3) / 2 triples them.
    improved = klent.improved(batch.inputs)
    assert improved.log_policy.tolist() == pytest.approx(batch.log_policy, abs=1e-5)
    assert improved.values.tolist() == pytest.approx([0.5, 0.75 * math.log(3) / 2], abs=1e-5)
    divergence = (math.log(5 / 3) / 3 + 2 * math.log(5 / 6) / 3 + math.log(2) - 0.562335) / 2
    loss = klent.update(batch, np.array([0.3, -0.4], np.float32), 0)["loss"].item()
    assert loss == pytest.approx(divergence + 0.3**2 + math.log(3) ** 2 / 4, abs=1e-5)


def test_alphazero():
    policy = Stated([[0.5, 0.5], [0.25, 0.75]], [0.5, 0.0])
    batch = transitions([[0.9, 0.1], [0.25, 0.75]], choices=[0, 1], values=[0.0, 0.2])
    metrics = alphazero.imitating(*policy(None), batch, np.array([0.8, -0.4], np.float32), value_weight=2)
    divergence = (0.9 * math.log(1.8) + 0.1 * math.log(0.2)) / 2  # The second position's policy is its target already.
    expected = {"policy_loss": divergence, "value_loss": 0.065, "loss": divergence + 0.13}
    expected |= {"entropy": (math.log(2) + 0.562335) / 2}
    assert means([metrics]) == pytest.approx(expected, abs=1e-5)

    metrics["loss"].backward()
    assert policy.logits.grad.flatten().tolist() == pytest.approx([-0.2, 0.2, 0, 0], abs=1e-5)
    assert policy.values.grad.tolist() == pytest.approx([-0.6, 0.4], abs=1e-5)


@pytest.mark.parametrize(
    ("changes", "least"),
    [
        ({"steps": 16_000}, 0.85),
        ({"algorithm": "alphazero", "steps": 20_000, "epochs": 2, "search": {"simulations": 4}}, 0.85),
        ({"algorithm": "klent", "steps": 30_000, "entropy": 0.005, "kl_weight": 0.02}, 0.85),
        ({"algorithm": "sb3", "steps": 30_000, "epochs": 2, "lr": 3e-3}, 0.7),
    ],
    ids=["ppo", "alphazero", "klent", "sb3"],
)
def test_each_algorithm_learns_to_beat_careful(changes, least, tmp_path):
    """An untrained network scores about 0.4."""
    common = {"variant": "small", "num_envs": 64, "minibatch": 128, "gamma": 0.95, "lr": 5e-3}
    common |= {"network": {"width": 32}, "value": {"margin_weight": 0}, "evaluation": {"every": 10**6}}
    folder = train(tmp_path, **common | changes, league={"self_play": 0, "past": 0})
    agents = [petri.load_agent(name) for name in (folder, "careful")]
    assert play_match(petri.make("fungal", variant="small").game, agents, 300).score() > least
