method: PSRO
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: mini
algorithm: psro
steps: 524288
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 256, rollout_steps: 32, gamma: 1.0, gae_lambda: 0.788, 
    epochs: 1, minibatch: 512, optimiser: adam, lr: 0.00306, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 1.14, clip: 0.2, entropy: 0.0426, 
    final_entropy_share: 0.1, oracle_steps: 293000, payoff_games: 168, 
    meta_solver: auto, warm_start: false}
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
value: {margin_weight: 0.447, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 0.6
  opponents: []
  past: 3
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
