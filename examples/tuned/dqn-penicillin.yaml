method: DQN
tuning_trials: 60
whole_budget: true
version: 1
game: penicillin
game_version: 0
variant: small-openings
algorithm: examples.dqn:DQN
steps: 1048576
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 128, rollout_steps: 16, capacity: 20000, minibatch: 256, 
    updates: 10, gamma: 0.997, n_step: 1, optimiser: muon, lr: 0.00295, 
    final_lr_share: 0.05, epsilon: 0.0204, final_epsilon_share: 0.1, target_rate: 
    0.556}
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
value: {margin_weight: 0.297, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
