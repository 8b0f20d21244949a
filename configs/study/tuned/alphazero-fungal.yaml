method: AlphaZero
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: small
algorithm: alphazero
steps: 262144
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 128, rollout_steps: 8, gamma: 0.9, gae_lambda: 0.295, 
    epochs: 1, minibatch: 128, optimiser: muon, lr: 0.00703, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 1.91}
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
value: {margin_weight: 0.104, margin_scale: 8.0}
search: {method: gumbel, simulations: 32, considered: 8, scale: 0.136}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
