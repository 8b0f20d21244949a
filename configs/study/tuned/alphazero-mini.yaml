method: AlphaZero
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: mini
algorithm: alphazero
steps: 524288
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 256, rollout_steps: 32, gamma: 0.97, gae_lambda: 0.721, 
    epochs: 1, minibatch: 256, optimiser: adam, lr: 0.00719, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 1.44}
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
value: {margin_weight: 0.0564, margin_scale: 8.0}
search: {method: gumbel, simulations: 32, considered: 4, scale: 0.0836}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
