# Gumbel AlphaZero on Fungal Feud `small`.
game: fungal
variant: small
algorithm: alphazero
steps: 200_000
rollout_steps: 16
epochs: 2
minibatch: 256
gamma: 0.99
gae_lambda: 0.8
value: {margin_weight: 0}
search: {simulations: 8, considered: 4, scale: 0.3}
league: {snapshot_every: 50_000, past: 1}
evaluation: {every: 25_000}
