method: PSRO
tuning_trials: 60
whole_budget: true
version: 1
game: penicillin
game_version: 0
variant: small-openings
algorithm: psro
steps: 1048576
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 64, rollout_steps: 32, gamma: 0.99, gae_lambda: 0.295, 
    epochs: 3, minibatch: 128, optimiser: muon, lr: 0.00365, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 39.9, clip: 0.1, entropy: 0.024, 
    final_entropy_share: 0.1, oracle_steps: 264000, payoff_games: 116, 
    meta_solver: auto, warm_start: false}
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
value: {margin_weight: 0.371, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 0.6
  opponents: []
  past: 3
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
