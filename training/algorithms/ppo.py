"""The loss of PPO (Schulman, Wolski, Dhariwal, Radford and Klimov, 2017)."""

import torch
from torch import Tensor

from ..config import Config
from ..networks.layers import tensor
from ..networks.policy import Policy
from ..rollout.experience import Experience


def loss(policy: Policy, batch: Experience, config: Config, progress: float) -> dict[str, Tensor]:
    """The `loss` of a minibatch, and figures to log. `progress` runs from 0 to 1 over the run."""
    log_policy, values = policy(batch.inputs)
    log_ratio = log_policy[tensor(batch.chosen, policy)] - tensor(batch.log_policy[batch.chosen], policy)
    ratio = log_ratio.exp()
    advantages = tensor((batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-6), policy)
    clipped = ratio.clamp(1 - config.clip, 1 + config.clip)

    policy_loss = -torch.minimum(ratio * advantages, clipped * advantages).mean()
    value_loss = (values - tensor(batch.returns, policy)).square().mean()
    entropy = -(log_policy.exp() * log_policy).sum() / len(batch)
    return {
        "loss": policy_loss + config.value_weight * value_loss - config.entropy_at(progress) * entropy,
        "policy_loss": policy_loss,
        "value_loss": value_loss,
        "entropy": entropy,
        "kl": (ratio - 1 - log_ratio).detach().mean(),
        "clip_fraction": (ratio != clipped).float().mean(),
    }
