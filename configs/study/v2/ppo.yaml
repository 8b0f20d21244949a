# PPO from the observation.
method: PPO
algorithm: ppo
gamma: 0.99
gae_lambda: 0.6
value_weight: 3
minibatch: 256
network: {name: observation, width: 32}
value: {margin_weight: 0}
league: {self_play: 1, past: 0}
per_task:
  fungal-mini-v2: {lr: 5e-3, entropy: 0.15, gamma: 1}
  fungal-small-v2: &fungal {lr: 2e-3, entropy: 0.04}
  penicillin-small-v2: &penicillin
    {lr: 5e-3, entropy: 0.15,
     gamma: 0.997, gae_lambda: 0.85, value_weight: 8, value: {margin_weight: 0.7, margin_scale: 10}}
  fungal-standard-v2: *fungal
  fungal-unseen-v2: *fungal
  penicillin-standard-v2: *penicillin
  penicillin-four-v2: *penicillin
  penicillin-teams-v2: *penicillin
