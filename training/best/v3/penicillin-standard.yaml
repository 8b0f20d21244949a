version: 1
game: penicillin
game_version: 0
variant: openings
parameters:
  players: 2
  paper_mm: [210.0, 297.0]
  spot_mm: 19.05
  pitch_mm: 10.0
  starting_spots: 6
  max_feelers: 5
  allow_pass: false
  random_setup: false
  teams: 0
  book: openings
algorithm: expert
steps: 45000000
overrun: true
seed: 0
device: auto
threads: 1
workers: 2
start_from: runs/penicillin-best-3/checkpoints/last.safetensors
settings:
  num_envs: 1024
  rollout_steps: 24
  gamma: 0.999
  gae_lambda: 0.72
  epochs: 1
  minibatch: 1536
  optimiser: muon
  lr: 0.0015
  final_lr_share: 0.02
  max_grad_norm: 1.0
  value_weight: 15.0
  clip: 0.15
  entropy: 0.02
  final_entropy_share: 0.1
  search_share: 0.0
  search_from: 0
  simulations: 8
  imitation_weight: 0.3
  capacity: 200000
  replayed: 64
  negligible: 0.001
  weight_decay: 0.03
  openings: {archived: 0.2, steps: 50, capacity: 4096, perturbed: 0.05, lopsided: 
      0.35, horizon: 80, played_out: 0.04}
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
value: {margin_weight: 0.4, margin_scale: 12.0}
search: {method: turns, simulations: 32, considered: 8, scale: 0.3}
league:
  self_play: 0.45
  opponents: [planner:25]
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
  - {}
  - {}
  - {random_setup: true, book: none}
  - {book: none}
evaluation:
  every: 15000000
  games: 200
  opponents: [best-v2+search:0]
  setups: []
