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
settings: {num_envs: 256, rollout_steps: 32, gamma: 0.997, gae_lambda: 0.735, 
    epochs: 2, minibatch: 256, optimiser: muon, lr: 0.00649, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 28.5, clip: 0.2, entropy: 0.0522, 
    final_entropy_share: 0.0}
network:
  name: pointer
  width: 64
  depth: 2
  observation: null
  features: v1
  stack: 1
  memory: null
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.226, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
