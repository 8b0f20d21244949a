# Fungal Feud on the generated boards, scored on the held-out ones too.
game: fungal
variant: generated
steps: 2_000_000
gamma: 0.99
gae_lambda: 0.8
value: {margin_weight: 0}
evaluation: {every: 250_000, games: 400, opponents: [heuristic], setups: [{boards: generated-test, num_boards: 0}]}
