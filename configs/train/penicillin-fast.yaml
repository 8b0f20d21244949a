# Penicillin `standard` in minutes, on two cores.
game: penicillin
variant: standard
steps: 5_000_000
workers: 2
settings:
  {num_envs: 128, rollout_steps: 16, minibatch: 256, optimiser: muon, lr: 0.015, gae_lambda: 0.55, clip: 0.13,
   entropy: 0.12, final_entropy_share: 0.14, value_weight: 6}
network: {width: 32}
value: {margin_weight: 0.2, margin_scale: 12}
league: {self_play: 0.8, opponents: [heuristic], past: 1, snapshot_every: 750_000}
evaluation: {every: 1_500_000, games: 100, opponents: [heuristic]}
