game: fungal
variant: small
steps: 1_500_000
gamma: 0.99
gae_lambda: 0.8
value: {margin_weight: 0}
