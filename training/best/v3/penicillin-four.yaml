version: 1
game: penicillin
game_version: 0
variant: four-openings
parameters:
  players: 4
  paper_mm: [140.0, 140.0]
  spot_mm: 19.05
  pitch_mm: 10.0
  starting_spots: 4
  max_feelers: 5
  allow_pass: false
  random_setup: false
  teams: 0
  book: four-openings
algorithm: expert
steps: 32000000
overrun: true
seed: 0
device: auto
threads: 1
workers: 1
start_from: training/best/v3/penicillin-small.safetensors
settings:
  num_envs: 1024
  rollout_steps: 24
  gamma: 1.0
  gae_lambda: 0.8
  epochs: 1
  minibatch: 1536
  optimiser: muon
  lr: 0.004
  final_lr_share: 0.01
  max_grad_norm: 1.0
  value_weight: 15.0
  clip: 0.15
  entropy: 0.05
  final_entropy_share: 0.05
  search_share: 0.0
  search_from: 0
  simulations: 8
  imitation_weight: 0.3
  capacity: 200000
  replayed: 64
  negligible: 0.001
  weight_decay: 0.03
  openings: {archived: 0.25, steps: 80, capacity: 4096, perturbed: 0.15, 
      lopsided: 1.0, horizon: 0, played_out: 0.1}
  attack_every: 0
  attack_steps: 1000000
network:
  name: auto
  width: 96
  depth: 2
  observation: null
  features: v1
  stack: 1
  memory: null
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.3, margin_scale: 6.0}
search: {method: turns, simulations: 8, considered: 8, scale: 0.3}
league:
  self_play: 0.6
  opponents: [planner:3, heuristic]
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
  - {}
  - {}
  - {book: none}
evaluation:
  every: 4000000
  games: 240
  opponents: [best-v2+search:0]
  setups: []
