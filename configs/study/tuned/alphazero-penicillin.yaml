method: AlphaZero
tuning_trials: 60
whole_budget: true
version: 1
game: penicillin
game_version: 0
variant: small-openings
algorithm: alphazero
steps: 1048576
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 64, rollout_steps: 8, gamma: 0.99, gae_lambda: 0.308, 
    epochs: 1, minibatch: 128, optimiser: muon, lr: 0.00718, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 23.9}
network:
  name: observation
  width: 32
  depth: 2
  observation: null
  features: null
  stack: 1
  memory: null
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.526, margin_scale: 8.0}
search: {method: gumbel, simulations: 8, considered: 2, scale: 0.296}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
