"""Gumbel AlphaZero (Danihelka et al., 2022): the network learns the policy that its own search improved it to."""

from torch import Tensor

from petri.compiled.record import Array

from ..rollout.collector import Collector
from ..rollout.transitions import Transitions
from . import losses
from .optimisation import ON_POLICY_SPACE, Metrics, OnPolicySettings
from .ppo import OnPolicy


class AlphaZero(OnPolicy):
    Settings = OnPolicySettings
    search_space = ON_POLICY_SPACE | {
        "epochs": {"low": 1, "high": 2},
        "network.width": [32, 48, 64],
        "search.simulations": [2, 4, 8],
        "search.considered": [2, 4, 8],
        "search.scale": {"low": 0.03, "high": 2.0, "log": True},
    }

    def new_collector(self) -> Collector:
        """Its rollouts' policies and values are the search's. The agent is the network alone."""
        searching = self.context.agent(self.policy, search=True)
        return self.context.collector(searching, self.settings.num_envs, self.settings.rollout_steps)

    def update(self, batch: Transitions, advantages: Array, progress: float) -> Metrics:
        log_policy, values = self.policy(batch.inputs)
        return imitating(log_policy, values, batch, advantages, self.settings.value_weight)


def imitating(
    log_policy: Tensor, values: Tensor, batch: Transitions, advantages: Array, value_weight: float
) -> Metrics:
    """The policy learns the one that the batch was played by, and the values learn the λ-returns."""
    policy_loss = losses.imitation(log_policy, batch)
    value_loss = losses.squared_error(values, batch.values + advantages)
    return {
        "loss": (policy_loss + value_weight * value_loss).tensor(),
        "policy_loss": policy_loss.value,
        "value_loss": value_loss.value,
        "entropy": losses.entropy(log_policy, batch).value,
    }
