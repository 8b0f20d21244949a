# The recipe of `best-v3` for Penicillin `small`. It takes an hour on two cores. First:
#   petri train penicillin-best-3 --out runs/penicillin-best-3
game: penicillin
variant: small-openings
algorithm: expert
steps: 130_000_000
workers: 2
start_from: runs/penicillin-best-3/checkpoints/last.safetensors
settings:
  {num_envs: 1024, rollout_steps: 24, minibatch: 1536, optimiser: muon, lr: 4e-3, final_lr_share: 0.01, gamma: 1,
   gae_lambda: 0.72, clip: 0.15, entropy: 0.06, final_entropy_share: 0.05, value_weight: 20, weight_decay: 0.03,
   negligible: 1e-3, search_share: 0,
   openings: {horizon: 100, steps: 60, played_out: 0.25, archived: 0.25, perturbed: 0.1, lopsided: 0.35}}
network: {features: v1, width: 96}
value: {margin_weight: 0.3, margin_scale: 6}
search: {method: turns, simulations: 32}
league:
  self_play: 0.7
  opponents: ["planner:25"]
  past: 0
  setups: [{}, {}, {book: none, random_setup: true}, {book: none}]
evaluation: {every: 10_000_000, games: 200, opponents: ["best-v2+search:0"]}
