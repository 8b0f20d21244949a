# Fungal Feud `small`, within the benchmark's budget of a million steps.
game: fungal
variant: small
steps: 990_000
gamma: 0.99
gae_lambda: 0.8
value: {margin_weight: 0}
evaluation: {every: 100_000}
