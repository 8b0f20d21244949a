version: 1
game: penicillin
game_version: 0
variant: four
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
algorithm: ppo
steps: 5000000
seed: 0
device: auto
threads: 1
workers: 2
start_from: null
settings: {num_envs: 512, rollout_steps: 24, gamma: 0.997, gae_lambda: 0.85, 
    epochs: 1, minibatch: 768, optimiser: muon, lr: 0.006, final_lr_share: 0.05, 
    max_grad_norm: 1.0, value_weight: 4.0, clip: 0.2, entropy: 0.03, 
    final_entropy_share: 0.1}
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
value: {margin_weight: 0.5, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 0.7
  opponents: [heuristic]
  past: 1
  snapshot_every: 1000000
  focus: 1.0
  setups:
  - {}
evaluation:
  every: 1000000
  games: 200
  opponents: [heuristic]
  setups: []
