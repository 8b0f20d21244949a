# Fungal Feud `standard` in minutes, on two cores.
game: fungal
variant: standard
steps: 8_000_000
workers: 2
settings:
  {num_envs: 512, rollout_steps: 16, minibatch: 768, optimiser: muon, lr: 6e-3, gamma: 0.995, gae_lambda: 0.7,
   entropy: 0.04, value_weight: 3}
network: {width: 32}
value: {margin_weight: 0}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 1_000_000, games: 400, opponents: [heuristic]}
