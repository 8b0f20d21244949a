method: NFSP
tuning_trials: 60
whole_budget: true
version: 1
game: penicillin
game_version: 0
variant: small-openings
algorithm: nfsp
steps: 1048576
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 64, rollout_steps: 16, anticipatory: 0.513, epsilon: 0.0181,
  final_epsilon_share: 0.0, replay_capacity: 100000, reservoir_capacity: 100000, 
    minibatch: 128, updates: 6, gamma: 0.99, n_step: 5, optimiser: muon, lr: 
    0.0027, final_lr_share: 0.1, target_rate: 0.175, max_grad_norm: 1.0}
network:
  name: observation
  width: 64
  depth: 2
  observation: null
  features: null
  stack: 1
  memory: null
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.161, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
