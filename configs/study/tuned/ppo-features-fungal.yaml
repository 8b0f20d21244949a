method: PPO
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: small
algorithm: ppo
steps: 262144
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 128, rollout_steps: 8, gamma: 1.0, gae_lambda: 0.418, 
    epochs: 3, minibatch: 128, optimiser: muon, lr: 0.00826, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 29.8, clip: 0.3, entropy: 0.144, 
    final_entropy_share: 0.0}
network:
  name: pointer
  width: 32
  depth: 2
  observation: null
  features: v1
  stack: 1
  memory: null
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.0707, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
