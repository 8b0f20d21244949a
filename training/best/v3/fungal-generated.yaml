version: 1
game: fungal
game_version: 0
variant: generated
parameters:
  cells:
  - [0, 0]
  - [1, 0]
  - [2, 0]
  - [3, 0]
  - [4, 0]
  - [5, 0]
  - [0, 1]
  - [1, 1]
  - [2, 1]
  - [3, 1]
  - [4, 1]
  - [5, 1]
  - [0, 2]
  - [1, 2]
  - [2, 2]
  - [3, 2]
  - [4, 2]
  - [5, 2]
  - [0, 3]
  - [1, 3]
  - [2, 3]
  - [3, 3]
  - [4, 3]
  - [5, 3]
  - [0, 4]
  - [1, 4]
  - [2, 4]
  - [3, 4]
  - [4, 4]
  - [5, 4]
  cores:
  - [0, 0]
  - [5, 4]
  control_areas:
  - - [4, 1]
    - [5, 0]
  - - [0, 4]
    - [1, 3]
  tiles: 22
  hand_size: 3
  cards:
  - name: spore
    cells:
    - [0, 0]
    count: 4
  - name: pair_e
    cells:
    - [0, 0]
    - [1, 0]
    count: 2
  - name: pair_se
    cells:
    - [0, 0]
    - [0, 1]
    count: 2
  - name: pair_ne
    cells:
    - [0, 0]
    - [1, -1]
    count: 2
  - name: line_e
    cells:
    - [0, 0]
    - [1, 0]
    - [2, 0]
    count: 1
  - name: line_se
    cells:
    - [0, 0]
    - [0, 1]
    - [0, 2]
    count: 1
  - name: line_ne
    cells:
    - [0, 0]
    - [1, -1]
    - [2, -2]
    count: 1
  - name: triangle_down
    cells:
    - [0, 0]
    - [0, 1]
    - [1, 0]
    count: 1
  - name: triangle_up
    cells:
    - [0, 0]
    - [1, -1]
    - [1, 0]
    count: 1
  max_turns: 150
  boards: generated
  num_boards: 0
algorithm: expert
steps: 80000000
overrun: true
seed: 0
device: auto
threads: 1
workers: 1
start_from: null
settings:
  num_envs: 1024
  rollout_steps: 16
  gamma: 0.997
  gae_lambda: 0.6
  epochs: 1
  minibatch: 2048
  optimiser: muon
  lr: 0.003
  final_lr_share: 0.02
  max_grad_norm: 1.0
  value_weight: 3.0
  clip: 0.2
  entropy: 0.05
  final_entropy_share: 0.1
  search_share: 0.0
  search_from: 0
  simulations: 8
  imitation_weight: 0.3
  capacity: 200000
  replayed: 64
  negligible: 0.001
  weight_decay: 0.02
  openings: {archived: 0.0, steps: 100, capacity: 4096, perturbed: 0.05, 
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
value: {margin_weight: 0.0, margin_scale: 8.0}
search: {method: rollouts, simulations: 64, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
evaluation:
  every: 8000000
  games: 2000
  opponents: [best-v2+search:0]
  setups: []
