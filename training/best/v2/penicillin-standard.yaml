version: 1
game: penicillin
game_version: 0
variant: standard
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
algorithm: expert
steps: 26000000
seed: 0
device: auto
threads: 1
workers: 1
start_from: runs/penicillin-best/checkpoints/last.safetensors
settings:
  num_envs: 1024
  rollout_steps: 24
  gamma: 0.997
  gae_lambda: 0.85
  epochs: 1
  minibatch: 1536
  optimiser: muon
  lr: 0.001
  final_lr_share: 0.05
  max_grad_norm: 1.0
  value_weight: 6.0
  clip: 0.2
  entropy: 0.01
  final_entropy_share: 0.3
  search_share: 0.04
  search_from: 0
  simulations: 8
  imitation_weight: 0.15
  capacity: 200000
  replayed: 64
  negligible: 0.001
  weight_decay: 0.03
  openings: {archived: 0.25, steps: 100, capacity: 4096, perturbed: 0.2, horizon: 
      200, played_out: 0.15}
  attack_every: 3700000
  attack_steps: 2000000
network:
  name: auto
  width: 96
  depth: 2
  observation: null
  features: v1
  stack: 1
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.4, margin_scale: 12.0}
search: {method: turns, simulations: 32, considered: 8, scale: 0.3}
league:
  self_play: 0.4
  opponents: [planner:25, runs/penicillin-attack/attackers/attacker-1-seed777, 
      runs/penicillin-attack/attacker.safetensors]
  past: 4
  snapshot_every: 26000000
  focus: 1.0
  setups:
  - {}
evaluation:
  every: 4000000
  games: 200
  opponents: [planner:50]
  setups: []
