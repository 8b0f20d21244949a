# The example DQN on Fungal Feud `small`, from the observation, against itself and its past selves.
game: fungal
variant: small
algorithm: examples.dqn:DQN
steps: 500_000
whole_budget: true  # In a study.
settings: {lr: 2e-3, epsilon: 0.3}
network: {name: observation}
value: {margin_weight: 0}
league: {self_play: 0.8, opponents: [], past: 2, snapshot_every: 100_000}
evaluation: {every: 50_000}
