method: KLENT
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: small
algorithm: klent
steps: 262144
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 128, rollout_steps: 8, gamma: 0.99, gae_lambda: 0.335, 
    epochs: 3, minibatch: 512, optimiser: muon, lr: 0.0019, final_lr_share: 0.05,
  max_grad_norm: 1.0, value_weight: 11.7, entropy: 0.00335, kl_weight: 0.261, 
    greedy: false}
network:
  name: observation
  width: 96
  depth: 2
  observation: null
  features: null
  stack: 1
  memory: null
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.0685, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
