# PPO from the features.
method: PPO
algorithm: ppo
gamma: 0.99
gae_lambda: 0.6
value_weight: 3
minibatch: 256
network: {name: pointer, features: v1, width: 32}
value: {margin_weight: 0}
league: {self_play: 1, past: 0}
per_task:
  fungal-mini-v2: {lr: 2e-3, entropy: 0.15, gamma: 1}
  fungal-small-v2: {lr: 5e-3, entropy: 0.15}
  penicillin-small-v2:
    {lr: 5e-3, entropy: 0.04,
     gamma: 0.997, gae_lambda: 0.85, value_weight: 8, value: {margin_weight: 0.7, margin_scale: 10}}
