method: KLENT
tuning_trials: 60
whole_budget: true
version: 1
game: penicillin
game_version: 0
variant: small-openings
algorithm: klent
steps: 1048576
overrun: false
device: cpu
threads: 1
workers: 1
start_from: null
settings: {num_envs: 256, rollout_steps: 16, gamma: 1.0, gae_lambda: 0.271, 
    epochs: 1, minibatch: 128, optimiser: muon, lr: 0.00246, final_lr_share: 
    0.05, max_grad_norm: 1.0, value_weight: 39.7, entropy: 0.0172, kl_weight: 
    0.0283, greedy: true}
network:
  name: observation
  width: 64
  depth: 2
  observation: null
  features: null
  stack: 1
  memory: null
  per_seat: false
  central_critic: false
  options: {}
value: {margin_weight: 0.0559, margin_scale: 8.0}
search: {method: gumbel, simulations: 16, considered: 8, scale: 0.3}
league:
  self_play: 1.0
  opponents: []
  past: 0
  snapshot_every: 200000
  focus: 1.0
  setups:
  - {}
