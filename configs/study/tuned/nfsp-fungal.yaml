method: NFSP
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: small
algorithm: nfsp
steps: 262144
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 64, rollout_steps: 16, anticipatory: 0.444, epsilon: 0.0355,
  final_epsilon_share: 0.0, replay_capacity: 100000, reservoir_capacity: 100000, 
    minibatch: 256, updates: 7, gamma: 0.997, n_step: 1, optimiser: adam, lr: 
    0.00757, final_lr_share: 0.1, target_rate: 0.245, max_grad_norm: 1.0}
network:
  name: observation
  width: 48
  depth: 2
  observation: null
  features: null
  stack: 1
  memory: null
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.327, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
