"""The loss of Gumbel AlphaZero: the network learns the policy that its own search improved it to."""

from torch import Tensor

from ..config import Config
from ..networks.layers import tensor
from ..networks.policy import Policy
from ..rollout.experience import Experience


def loss(policy: Policy, batch: Experience, config: Config, progress: float) -> dict[str, Tensor]:
    """The `loss` of a minibatch, and figures to log. The value's target is the λ-return over the search's values."""
    log_policy, values = policy(batch.inputs)
    log_target = tensor(batch.log_policy, policy)
    policy_loss = (log_target.exp() * (log_target - log_policy)).sum() / len(batch)
    value_loss = (values - tensor(batch.returns, policy)).square().mean()
    return {
        "loss": policy_loss + config.value_weight * value_loss,
        "policy_loss": policy_loss,
        "value_loss": value_loss,
        "entropy": -(log_policy.exp() * log_policy).detach().sum() / len(batch),
    }
