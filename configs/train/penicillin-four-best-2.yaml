# The recipe of `best-v3` for `four`. It begins with that agent's network for `small`, so run it from the top of a clone.
game: penicillin
variant: four-openings
algorithm: expert
steps: 32_000_000
start_from: training/best/v3/penicillin-small.safetensors
settings:
  {num_envs: 1024, rollout_steps: 24, minibatch: 1536, optimiser: muon, lr: 4e-3, final_lr_share: 0.01, gamma: 1,
   gae_lambda: 0.8, clip: 0.15, entropy: 0.05, final_entropy_share: 0.05, value_weight: 15, weight_decay: 0.03,
   negligible: 1e-3, search_share: 0, openings: {archived: 0.25, perturbed: 0.15, steps: 80}}
network: {features: v1, width: 96}
value: {margin_weight: 0.3, margin_scale: 6}
search: {method: turns, simulations: 8}  # Only for play. With 32 it is hardly stronger.
league: {self_play: 0.6, opponents: ["planner:3", heuristic], past: 0, setups: [{}, {}, {}, {book: none}]}
evaluation: {every: 4_000_000, games: 240, opponents: ["best-v2+search:0"]}
