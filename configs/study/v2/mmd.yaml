# Magnetic mirror descent from the observation.
method: MMD
algorithm: mmd
gamma: 0.99
gae_lambda: 0.6
value_weight: 3
minibatch: 256
final_magnet_share: 0.2
network: {name: observation, width: 32}
value: {margin_weight: 0}
league: {self_play: 1, past: 0}
per_task:
  fungal-mini-v2: {lr: 2e-3, magnet_weight: 0.15, gamma: 1}
  fungal-small-v2: {lr: 2e-3, magnet_weight: 0.04}
  penicillin-small-v2:
    {lr: 5e-3, magnet_weight: 0.15,
     gamma: 0.997, gae_lambda: 0.85, value_weight: 8, value: {margin_weight: 0.7, margin_scale: 10}}
