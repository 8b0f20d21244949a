method: KLENT
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: mini
algorithm: klent
steps: 524288
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 64, rollout_steps: 8, gamma: 0.997, gae_lambda: 0.429, 
    epochs: 2, minibatch: 128, optimiser: muon, lr: 0.00408, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 26.3, entropy: 0.0935, kl_weight: 
    0.009, greedy: true}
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
value: {margin_weight: 0.00112, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
