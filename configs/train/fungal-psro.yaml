# Policy-space response oracles on Fungal Feud `small`.
game: fungal
variant: small
algorithm: psro
steps: 990_000
settings: {gamma: 0.99, gae_lambda: 0.8, entropy: 0.02, oracle_steps: 170_000, payoff_games: 100, warm_start: true}
value: {margin_weight: 0}
evaluation: {every: 100_000}
