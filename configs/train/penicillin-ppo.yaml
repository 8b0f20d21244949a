game: penicillin
variant: standard
steps: 8_000_000
num_envs: 384
rollout_steps: 48
minibatch: 768
network: {width: 48}
league:
  self_play: 0.7
  past: 2
  snapshot_every: 400_000
  setups: [{}, {random_setup: true}]
evaluation: {every: 500_000, games: 100, opponents: [heuristic]}
