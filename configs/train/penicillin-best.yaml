# The first half of the recipe of `best-v2` for Penicillin `standard`, which `penicillin-best-2` ends. It takes hours.
game: penicillin
variant: standard
algorithm: expert
steps: 80_000_000
settings:
  {num_envs: 1024, rollout_steps: 24, minibatch: 1536, optimiser: muon, lr: 3.5e-3, final_lr_share: 0.02, gae_lambda: 0.85,
   entropy: 0.035, final_entropy_share: 0.3, value_weight: 6, weight_decay: 0.03, negligible: 1e-3,
   search_share: 0.05, search_from: 50_000_000, attack_every: 9_000_000, attack_steps: 800_000,
   openings: {horizon: 200, played_out: 0.15, archived: 0.4, perturbed: 0.25}}
network: {features: v1, width: 96}
value: {margin_weight: 0.4, margin_scale: 12}
search: {method: turns, simulations: 32}
league: {self_play: 0.75, opponents: ["planner:15"], past: 2, snapshot_every: 4_000_000}
evaluation: {every: 5_000_000, games: 100, opponents: ["planner:30", "best-v1+search:0"]}
