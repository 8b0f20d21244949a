# The recipe of `best-v2` for Fungal Feud `standard`. It takes hours.
game: fungal
variant: standard
algorithm: expert
steps: 54_000_000
settings:
  {num_envs: 1024, rollout_steps: 16, minibatch: 2048, optimiser: muon, lr: 3e-3, final_lr_share: 0.02, gae_lambda: 0.6,
   entropy: 0.04, final_entropy_share: 0.15, value_weight: 3, weight_decay: 0.02, search_share: 0, negligible: 1e-3,
   openings: {archived: 0, perturbed: 0.05}}
network: {features: v1, width: 96}
value: {margin_weight: 0}
search: {method: rollouts, simulations: 144}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 5_000_000, games: 2000, opponents: ["best-v1+search:0"]}
