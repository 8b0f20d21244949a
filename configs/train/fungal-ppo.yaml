# Fungal Feud `standard`.
game: fungal
variant: standard
steps: 14_000_000
num_envs: 512
rollout_steps: 48
minibatch: 1024
lr: 1.5e-3
gamma: 0.995
gae_lambda: 0.7
entropy: 0.04
value_weight: 3
value: {margin_weight: 0}
search: {simulations: 0, considered: 4}
league: {self_play: 0.8, opponents: [heuristic], past: 2, snapshot_every: 700_000}
evaluation: {every: 1_000_000, games: 400, opponents: [heuristic]}
