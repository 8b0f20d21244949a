method: PSRO
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: small
algorithm: psro
steps: 262144
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 128, rollout_steps: 8, gamma: 0.99, gae_lambda: 0.348, 
    epochs: 2, minibatch: 128, optimiser: muon, lr: 0.00281, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 11.7, clip: 0.3, entropy: 0.0697, 
    final_entropy_share: 0.3, oracle_steps: 35600, payoff_games: 43, meta_solver: 
    auto, warm_start: true}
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
value: {margin_weight: 0.351, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 0.6
  opponents: []
  past: 3
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
