# Policy-space response oracles on Penicillin `small`.
game: penicillin
variant: small
algorithm: psro
steps: 990_000
settings: {value_weight: 4, entropy: 0.02, oracle_steps: 170_000, payoff_games: 100, warm_start: true}
network: {width: 48}
evaluation: {every: 100_000}
