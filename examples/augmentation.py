"""PPO for a plain network, which also learns from a turned or reflected copy of each minibatch.

    petri study examples/augmentation.yaml --tasks penicillin-small-v3

No policy played the copies, so PPO's ratio would be wrong on them. They are taught the network's own policy and value
of the originals instead, as in DrAC (Raileanu, Goldstein, Yarats, Kostrikov and Fergus, 2021).
"""

import dataclasses

from torch.nn.functional import kl_div, mse_loss

import petri_training as pt


class Augmented(pt.PPO):
    class Settings(pt.PPO.Settings):
        symmetry_weight: float = 0.1

    def __init__(self, settings, context):
        super().__init__(settings, context)
        self.symmetries = context.game.symmetries()[1:]  # The first is the identity.

    def update(self, batch, advantages, progress):
        log_policy, values = self.policy(inputs := batch.inputs)
        metrics = self.loss(log_policy, values, batch, advantages, progress)
        if not self.symmetries:
            return metrics

        # The legal moves keep their order, so the two outputs match entry for entry.
        symmetry = self.symmetries[self.generator.integers(len(self.symmetries))]
        image = {"summary": symmetry.observation(inputs.summary), "actions": symmetry.actions[inputs.actions]}
        mirrored_policy, mirrored_values = self.policy(dataclasses.replace(inputs, **image))
        divergence = kl_div(mirrored_policy, log_policy.detach(), reduction="sum", log_target=True) / len(batch)
        symmetry_loss = divergence + mse_loss(mirrored_values, values.detach())
        loss = metrics["loss"] + self.settings.symmetry_weight * symmetry_loss
        return metrics | {"loss": loss, "symmetry_loss": symmetry_loss}
