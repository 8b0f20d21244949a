# Policy-space response oracles from the observation.
method: PSRO
algorithm: psro
gamma: 0.99
gae_lambda: 0.6
value_weight: 3
minibatch: 256
warm_start: true
network: {name: observation, width: 32}
value: {margin_weight: 0}
per_task:
  fungal-mini-v2: {lr: 2e-3, oracle_steps: 80_000, gamma: 1, payoff_games: 400}
  fungal-small-v2: {lr: 2e-3, oracle_steps: 80_000, payoff_games: 60}
  penicillin-small-v2:
    {lr: 5e-3, oracle_steps: 155_000, payoff_games: 16,
     gamma: 0.997, gae_lambda: 0.85, value_weight: 8, value: {margin_weight: 0.7, margin_scale: 10}}
