method: PPO
tuning_trials: 60
whole_budget: true
version: 1
game: fungal
game_version: 0
variant: mini
algorithm: ppo
steps: 524288
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 128, rollout_steps: 32, gamma: 0.97, gae_lambda: 0.221, 
    epochs: 2, minibatch: 512, optimiser: muon, lr: 0.00379, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 4.92, clip: 0.1, entropy: 0.261, 
    final_entropy_share: 0.1}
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
value: {margin_weight: 0.325, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
