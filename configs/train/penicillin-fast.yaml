# Penicillin `standard` in minutes, on two cores.
game: penicillin
variant: standard
steps: 9_000_000
workers: 2
settings:
  {num_envs: 512, rollout_steps: 24, minibatch: 768, optimiser: muon, lr: 6e-3, gae_lambda: 0.85, entropy: 0.03,
   value_weight: 8}
network: {width: 32}
value: {margin_weight: 0.6, margin_scale: 12}
league: {self_play: 0.8, opponents: [heuristic], past: 1, snapshot_every: 750_000}
evaluation: {every: 1_500_000, games: 100, opponents: [heuristic]}
