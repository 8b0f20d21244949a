# Gumbel AlphaZero on Penicillin `small`.
game: penicillin
variant: small
algorithm: alphazero
steps: 300_000
rollout_steps: 16
epochs: 2
minibatch: 256
value_weight: 4
network: {width: 48}
value: {margin_weight: 0.7, margin_scale: 10}
search: {simulations: 8, considered: 4, scale: 1.0}
league: {snapshot_every: 50_000, past: 1}
evaluation: {every: 25_000}
