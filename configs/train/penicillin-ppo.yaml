# Penicillin `standard`, with and without the random setup.
game: penicillin
variant: standard
steps: 15_000_000
num_envs: 512
rollout_steps: 48
minibatch: 1024
gae_lambda: 0.85
entropy: 0.03
value_weight: 8
network: {width: 48}
value: {margin_weight: 0.6, margin_scale: 12}
search: {simulations: 32, considered: 4, scale: 1.0}
league:
  self_play: 0.6
  opponents: [heuristic, "mcts:32"]
  past: 2
  snapshot_every: 750_000
  setups: [{}, {random_setup: true}]
evaluation: {every: 1_500_000, games: 100, opponents: [heuristic]}
