method: MMD
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: mini
algorithm: mmd
steps: 524288
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 64, rollout_steps: 8, gamma: 1.0, gae_lambda: 0.72, epochs: 
    1, minibatch: 128, optimiser: muon, lr: 0.00138, final_lr_share: 0.05, 
    max_grad_norm: 1.0, value_weight: 3.73, clip: 0.2, entropy: 0.0, 
    final_entropy_share: 0.1, magnet: average, magnet_weight: 0.317, 
    final_magnet_share: 0.3, magnet_every: 249000, proximal_weight: 0.14}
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
value: {margin_weight: 0.15, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
