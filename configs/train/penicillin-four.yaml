# Penicillin for four, each for itself, in minutes on two cores.
game: penicillin
variant: four
steps: 5_000_000
workers: 2
settings:
  {num_envs: 512, rollout_steps: 24, minibatch: 768, optimiser: muon, lr: 6e-3, gae_lambda: 0.85, entropy: 0.03,
   value_weight: 4}
network: {width: 32}
league: {self_play: 0.7, opponents: [heuristic], past: 1, snapshot_every: 1_000_000}
evaluation: {every: 1_000_000, opponents: [heuristic]}
