# The recipe of `best-v3` for Fungal Feud's generated boards. It takes 40 minutes.
game: fungal
variant: generated
algorithm: expert
steps: 80_000_000
settings:
  {num_envs: 1024, rollout_steps: 16, minibatch: 2048, optimiser: muon, lr: 3e-3, final_lr_share: 0.02, gae_lambda: 0.6,
   entropy: 0.05, final_entropy_share: 0.1, value_weight: 3, weight_decay: 0.02, search_share: 0, negligible: 1e-3,
   openings: {archived: 0, perturbed: 0.05}}
network: {features: v1, width: 96}
value: {margin_weight: 0}
search: {method: rollouts, simulations: 64}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 8_000_000, games: 2000, opponents: ["best-v2+search:0"]}
