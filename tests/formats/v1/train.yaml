version: 1
game: penicillin
variant: small
parameters:
  players: 3
  spot_mm: 19.5
  allow_pass: true
algorithm: alphazero
steps: 2000000
seed: 7
device: cpu
threads: 2
start_from: runs/earlier
num_envs: 128
rollout_steps: 16
gamma: 0.99
gae_lambda: 0.8
epochs: 2
minibatch: 1024
lr: 0.0003
final_lr_share: 0.1
max_grad_norm: 0.5
clip: 0.3
entropy: 0.01
final_entropy_share: 0.2
value_weight: 2.5
network:
  name: mlp
  width: 32
  depth: 3
  observation: spots
  stack: 2
  per_seat: true
  central_critic: true
  options: {}
value:
  margin_weight: 0.25
  margin_scale: 4.5
search:
  simulations: 8
  considered: 4
  scale: 0.5
league:
  self_play: 0.5
  opponents: [careful, "mcts:25"]
  past: 2
  snapshot_every: 50000
  focus: 1.5
  setups: [{}, {random_setup: true}]
evaluation:
  every: 100000
  games: 30
  opponents: [heuristic]
