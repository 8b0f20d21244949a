version: 1
game: penicillin
game_version: 0
variant: teams
parameters:
  players: 4
  paper_mm: [140.0, 140.0]
  spot_mm: 19.05
  pitch_mm: 10.0
  starting_spots: 4
  max_feelers: 5
  allow_pass: false
  random_setup: false
  teams: 2
algorithm: expert
steps: 14000000
seed: 0
device: auto
threads: 1
workers: 1
start_from: null
settings:
  num_envs: 1024
  rollout_steps: 24
  gamma: 0.997
  gae_lambda: 0.85
  epochs: 1
  minibatch: 1024
  optimiser: muon
  lr: 0.0045
  final_lr_share: 0.02
  max_grad_norm: 1.0
  value_weight: 6.0
  clip: 0.2
  entropy: 0.035
  final_entropy_share: 0.3
  search_share: 0.05
  search_from: 9000000
  simulations: 8
  imitation_weight: 0.3
  capacity: 200000
  replayed: 64
  negligible: 0.001
  weight_decay: 0.03
  openings: {archived: 0.4, steps: 60, capacity: 4096, perturbed: 0.25, horizon: 
      160, played_out: 0.25}
  attack_every: 4000000
  attack_steps: 500000
network:
  name: auto
  width: 64
  depth: 2
  observation: null
  features: v1
  stack: 1
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.4, margin_scale: 8.0}
search: {method: turns, simulations: 32, considered: 8, scale: 0.3}
league:
  self_play: 0.75
  opponents: [planner:15]
  past: 2
  snapshot_every: 1500000
  focus: 1.0
  setups:
  - {}
evaluation:
  every: 2000000
  games: 100
  opponents: [planner:30, heuristic]
  setups: []
