# Penicillin for two against two, in minutes on two cores. One network plays every seat.
game: penicillin
variant: teams
steps: 4_000_000
workers: 2
settings:
  {num_envs: 512, rollout_steps: 24, minibatch: 768, optimiser: muon, lr: 6e-3, gae_lambda: 0.85, entropy: 0.03,
   value_weight: 4}
network: {width: 32}
league: {self_play: 0.7, opponents: [heuristic], past: 1, snapshot_every: 1_000_000}
evaluation: {every: 1_000_000, opponents: [heuristic]}
