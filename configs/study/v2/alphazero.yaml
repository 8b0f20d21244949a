# Gumbel AlphaZero from the observation.
method: AlphaZero
algorithm: alphazero
gamma: 0.99
gae_lambda: 0.6
value_weight: 3
minibatch: 256
rollout_steps: 16
network: {name: observation, width: 32}
value: {margin_weight: 0}
league: {self_play: 1, past: 0}
search: {simulations: 8, considered: 4}
per_task:
  fungal-mini-v2: {lr: 5e-3, search.scale: 0.3, gamma: 1}
  fungal-small-v2: {lr: 2e-3, search.scale: 0.3}
  penicillin-small-v2:
    {lr: 2e-3, search.scale: 0.3,
     gamma: 0.997, gae_lambda: 0.85, value_weight: 8, value: {margin_weight: 0.7, margin_scale: 10}}
