version: 1
game: fungal
variant: small
parameters:
  cells:
  - [0, 0]
  - [1, 0]
  - [2, 0]
  - [3, 0]
  - [4, 0]
  - [0, 1]
  - [1, 1]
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
  - [3, 3]
  - [4, 3]
  - [0, 4]
  - [1, 4]
  - [2, 4]
  - [3, 4]
  - [4, 4]
  cores:
  - [0, 0]
  - [4, 4]
  control_areas:
  - - [3, 1]
    - [4, 0]
  - - [0, 4]
    - [1, 3]
  tiles: 17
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
algorithm: ppo
steps: 6000000
seed: 0
device: auto
threads: 1
start_from: null
num_envs: 512
rollout_steps: 48
gamma: 0.995
gae_lambda: 0.7
epochs: 1
minibatch: 1024
lr: 0.0015
final_lr_share: 0.05
max_grad_norm: 1.0
clip: 0.2
entropy: 0.04
final_entropy_share: 0.1
value_weight: 3.0
network:
  name: auto
  width: 64
  depth: 2
  observation: null
  stack: 1
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.0, margin_scale: 8.0}
search: {simulations: 0, considered: 4, scale: 0.3}
league:
  self_play: 0.8
  opponents: [heuristic]
  past: 2
  snapshot_every: 300000
  focus: 1.0
  setups:
  - {}
evaluation:
  every: 1000000
  games: 400
  opponents: [heuristic]
