# The first half of the recipe of `best-v3` for Penicillin `standard`, which `penicillin-best-4` ends: self-play from the
# book, from even random setups and from the empty sheet. It takes two hours on two cores.
game: penicillin
variant: openings
algorithm: expert
steps: 155_000_000
workers: 2
start_from: best-v2
settings:
  {num_envs: 1024, rollout_steps: 24, minibatch: 1536, optimiser: muon, lr: 4e-3, final_lr_share: 0.01, gamma: 0.999,
   gae_lambda: 0.72, clip: 0.15, entropy: 0.06, final_entropy_share: 0.05, value_weight: 15, weight_decay: 0.03,
   negligible: 1e-3, search_share: 0,
   openings: {horizon: 100, steps: 60, played_out: 0.06, archived: 0.25, perturbed: 0.1, lopsided: 0.35}}
network: {features: v1, width: 96}
value: {margin_weight: 0.4, margin_scale: 12}
search: {method: turns, simulations: 32}
league:
  self_play: 0.88
  opponents: []
  past: 2
  snapshot_every: 20_000_000
  setups: [{}, {}, {book: none, random_setup: true}, {book: none}]
evaluation: {every: 10_000_000, games: 200, opponents: ["best-v2+search:0"]}
