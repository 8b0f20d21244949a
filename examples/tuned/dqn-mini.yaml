method: DQN
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: mini
algorithm: examples.dqn:DQN
steps: 524288
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 64, rollout_steps: 16, capacity: 100000, minibatch: 256, 
    updates: 4, gamma: 0.97, n_step: 3, optimiser: muon, lr: 0.00456, 
    final_lr_share: 0.05, epsilon: 0.0442, final_epsilon_share: 0.1, target_rate: 
    0.667}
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
value: {margin_weight: 0.095, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
