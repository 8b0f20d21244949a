version: 1
game: penicillin
game_version: 0
variant: null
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
algorithm: attacker
steps: 4500000
seed: 777
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 512, rollout_steps: 24, gamma: 0.997, gae_lambda: 0.85, 
    epochs: 1, minibatch: 768, optimiser: muon, lr: 0.006, final_lr_share: 0.05, 
    max_grad_norm: 1.0, value_weight: 8.0, clip: 0.2, entropy: 0.03, 
    final_entropy_share: 0.1, horizon: 200}
network:
  name: auto
  width: 32
  depth: 2
  observation: null
  features: null
  stack: 1
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.6, margin_scale: 12.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 0.0
  opponents: [best-v2+search:0]
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
evaluation:
  every: 562500
  games: 200
  opponents: [best-v2+search:0]
  setups: []
