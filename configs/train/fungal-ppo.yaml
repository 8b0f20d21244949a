game: fungal
variant: standard
steps: 5_000_000
num_envs: 512
minibatch: 1024
gamma: 0.995
gae_lambda: 0.8
value: {margin_weight: 0}
league: {self_play: 0.75, opponents: [heuristic], past: 2, snapshot_every: 400_000}
evaluation: {every: 500_000, games: 400, opponents: [heuristic]}
