version: 1
game: fungal
game_version: 0
variant: mini
parameters:
  cells:
  - [3, 0]
  - [4, 0]
  - [2, 1]
  - [3, 1]
  - [4, 1]
  - [0, 2]
  - [1, 2]
  - [2, 2]
  - [3, 2]
  - [4, 2]
  - [0, 3]
  - [1, 3]
  - [2, 3]
  - [0, 4]
  - [1, 4]
  cores:
  - [1, 2]
  - [3, 2]
  control_areas:
  - - [2, 1]
  - - [2, 3]
  tiles: 7
  hand_size: 3
  cards:
  - name: spore
    cells:
    - [0, 0]
    count: 4
  - name: pair_se
    cells:
    - [0, 0]
    - [0, 1]
    count: 16
  max_turns: 6
  boards: fixed
  num_boards: 0
algorithm: mmd
steps: 4000000
seed: 0
device: auto
threads: 1
workers: 1
start_from: null
settings: {num_envs: 1024, rollout_steps: 16, gamma: 1.0, gae_lambda: 0.9, 
    epochs: 1, minibatch: 1024, optimiser: muon, lr: 0.004, final_lr_share: 0.05,
  max_grad_norm: 1.0, value_weight: 1.0, clip: 0.2, entropy: 0.0, 
    final_entropy_share: 0.1, magnet: uniform, magnet_weight: 0.2, 
    final_magnet_share: 0.1, magnet_every: 250000, proximal_weight: 0.05}
network:
  name: auto
  width: 48
  depth: 2
  observation: null
  features: null
  stack: 1
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.0, margin_scale: 8.0}
search: {method: gumbel, simulations: 0, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
evaluation:
  every: 4000000
  games: 200
  opponents: [heuristic]
  setups: []
