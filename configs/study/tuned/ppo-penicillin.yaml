method: PPO
tuning_trials: 60
whole_budget: true
version: 1
game: penicillin
game_version: 0
variant: small-openings
algorithm: ppo
steps: 1048576
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 256, rollout_steps: 32, gamma: 0.99, gae_lambda: 0.547, 
    epochs: 1, minibatch: 256, optimiser: muon, lr: 0.01, final_lr_share: 0.05, 
    max_grad_norm: 1.0, value_weight: 12.5, clip: 0.3, entropy: 0.0602, 
    final_entropy_share: 0.3}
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
value: {margin_weight: 0.0957, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
