# The recipe of `best-v2` for `teams`.
game: penicillin
variant: teams
algorithm: expert
steps: 14_000_000
settings:
  {num_envs: 1024, rollout_steps: 24, minibatch: 1024, optimiser: muon, lr: 4.5e-3, final_lr_share: 0.02, gae_lambda: 0.85,
   entropy: 0.035, final_entropy_share: 0.3, value_weight: 6, weight_decay: 0.03, negligible: 1e-3,
   search_share: 0.05, search_from: 9_000_000, attack_every: 4_000_000, attack_steps: 500_000,
   openings: {horizon: 160, played_out: 0.25, archived: 0.4, perturbed: 0.25, steps: 60}}
network: {features: v1, width: 64}
value: {margin_weight: 0.4, margin_scale: 8}
search: {method: turns, simulations: 32}
league: {self_play: 0.75, opponents: ["planner:15"], past: 2, snapshot_every: 1_500_000}
evaluation: {every: 2_000_000, games: 100, opponents: ["planner:30", heuristic]}
