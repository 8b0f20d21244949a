# The example DQN as it stands among the reference results of the benchmark's version 2.
algorithm: examples.dqn:DQN
network: {name: observation, width: 32}
value: {margin_weight: 0}
league: {self_play: 0.8, past: 2, snapshot_every: 100_000}
per_task:
  fungal-mini-v2: {lr: 2e-3, epsilon: 0.3, gamma: 1}
  fungal-small-v2: {lr: 2e-3, epsilon: 0.1}
  penicillin-small-v2: {lr: 2e-3, epsilon: 0.1, gamma: 0.99, value: {margin_weight: 0.7, margin_scale: 10}}
