version: 1
game: penicillin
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
algorithm: ppo
steps: 15000000
seed: 0
device: auto
threads: 1
start_from: null
num_envs: 512
rollout_steps: 48
gamma: 0.997
gae_lambda: 0.85
epochs: 1
minibatch: 1024
lr: 0.002
final_lr_share: 0.05
max_grad_norm: 1.0
clip: 0.2
entropy: 0.03
final_entropy_share: 0.1
value_weight: 8.0
network:
  name: auto
  width: 48
  depth: 2
  observation: null
  stack: 1
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.6, margin_scale: 12.0}
search: {simulations: 32, considered: 4, scale: 1.0}
league:
  self_play: 0.6
  opponents: [heuristic, mcts:32]
  past: 2
  snapshot_every: 750000
  focus: 1.0
  setups:
  - {}
  - {random_setup: true}
evaluation:
  every: 1500000
  games: 100
  opponents: [heuristic]
