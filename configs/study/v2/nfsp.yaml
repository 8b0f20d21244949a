# Neural fictitious self-play from the observation.
method: NFSP
algorithm: nfsp
gamma: 0.97
rollout_steps: 16
reservoir_capacity: 200_000
network: {name: observation, width: 32}
value: {margin_weight: 0}
league: {self_play: 1, past: 0}
per_task:
  fungal-mini-v2: {lr: 2e-3, anticipatory: 0.1, gamma: 1}
  fungal-small-v2: {lr: 5e-3, anticipatory: 0.4}
  penicillin-small-v2:
    {lr: 5e-3, anticipatory: 0.4, gamma: 0.99, value: {margin_weight: 0.7, margin_scale: 10}}
