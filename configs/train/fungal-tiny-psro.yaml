# Policy-space response oracles on Fungal Feud `tiny`, with a Nash meta-solver.
game: fungal
variant: tiny
algorithm: psro
steps: 3_000_000
settings: {num_envs: 1024, rollout_steps: 16, gamma: 1, lr: 4e-3, oracle_steps: 400_000, payoff_games: 2000}
network: {width: 32}
value: {margin_weight: 0}
evaluation: {every: 3_000_000}
