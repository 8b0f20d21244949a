"""KLENT (Ota, Osa, Omura and Harada, 2026): policy iteration with a pull toward the old policy, and one toward entropy.

The network gives each move a logit and a Q. It acts by the policy that those two improve to, in closed form. The logits
learn that policy, and the Q of the move that was made learns a λ-return. Nothing is searched.
"""

from petri.compiled.record import Array
from petri.errors import InvalidInputError

from ..agents.network import NetworkAgent
from ..config import Positive, Share, Weight
from ..networks.inputs import Inputs
from ..networks.layers import linear, tensor
from ..networks.net import Outputs
from ..networks.policy import Policy
from ..networks.ragged import log_softmax, per_position
from ..rollout.collector import Collector
from ..rollout.transitions import Transitions
from .alphazero import imitating
from .optimisation import ON_POLICY_SPACE, Metrics, OnPolicySettings
from .ppo import OnPolicy


class KLENTSettings(OnPolicySettings):
    gae_lambda: Share = 0.88
    entropy: Positive = 0.03
    """The paper's alpha."""
    kl_weight: Weight = 0.1
    """Its beta."""
    greedy: bool = True
    """Whether the agent takes its likeliest move, as in the authors' evaluation. An equilibrium needs sampling."""


class KLENT(OnPolicy):
    Settings = KLENTSettings
    settings: KLENTSettings
    search_space = ON_POLICY_SPACE | {
        "entropy": {"low": 0.001, "high": 0.1, "log": True},
        "kl_weight": {"low": 0.003, "high": 0.5, "log": True},
        "greedy": [True, False],
    }

    def new_policy(self) -> Policy:
        policy = self.context.policy()
        if not policy.move_size:
            raise InvalidInputError(f"klent needs a head on each move, and {policy.config.name} gives no embeddings")
        self.q_head = policy.q_head = linear(policy.move_size, 1, 0.01, bias=False).to(self.context.device)
        return policy

    def agent(self) -> NetworkAgent:
        """It plays by the logits alone."""
        return self.context.agent(self.policy, greedy=self.settings.greedy)

    def new_collector(self) -> Collector:
        behaviour = self.context.agent(self.policy, outputs=self.improved)
        return self.context.collector(behaviour, self.settings.num_envs, self.settings.rollout_steps)

    def improved(self, inputs: Inputs) -> Outputs:
        """The policy that it acts by, and each position's mean Q under that. A Q is the value, and the head's part."""
        alpha, beta, outputs = self.settings.entropy, self.settings.kl_weight, self.policy.embed(inputs)
        advantages = self.q_head(outputs.moves)[:, 0]
        log_policy = log_softmax((beta * outputs.log_policy + advantages) / (alpha + beta), inputs)
        values = outputs.values + per_position(log_policy.exp() * advantages, inputs)
        return outputs._replace(log_policy=log_policy, values=values)

    def update(self, batch: Transitions, advantages: Array, progress: float) -> Metrics:
        outputs = self.policy.embed(batch.inputs)
        q_values = outputs.values + self.q_head(outputs.moves.index_select(0, tensor(batch.chosen, self.policy)))[:, 0]
        return imitating(outputs.log_policy, q_values, batch, advantages, self.settings.value_weight)
