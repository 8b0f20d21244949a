# The second half of the recipe of `best-v3` for Penicillin `standard`: it meets the planner, whose rushes self-play
# seldom finds. It takes an hour on two cores. First:
#   petri train penicillin-best-3 --out runs/penicillin-best-3
game: penicillin
variant: openings
algorithm: expert
steps: 45_000_000
workers: 2
start_from: runs/penicillin-best-3/checkpoints/last.safetensors
settings:
  {num_envs: 1024, rollout_steps: 24, minibatch: 1536, optimiser: muon, lr: 1.5e-3, final_lr_share: 0.02, gamma: 0.999,
   gae_lambda: 0.72, clip: 0.15, entropy: 0.02, final_entropy_share: 0.1, value_weight: 15, weight_decay: 0.03,
   negligible: 1e-3, search_share: 0,
   openings: {horizon: 80, steps: 50, played_out: 0.04, archived: 0.2, perturbed: 0.05, lopsided: 0.35}}
network: {features: v1, width: 96}
value: {margin_weight: 0.4, margin_scale: 12}
search: {method: turns, simulations: 32}
league:
  self_play: 0.45
  opponents: ["planner:25"]
  past: 0
  setups: [{}, {}, {}, {book: none, random_setup: true}, {book: none}]
evaluation: {every: 15_000_000, games: 200, opponents: ["best-v2+search:0"]}
