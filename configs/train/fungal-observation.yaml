# Fungal Feud `small` from the observation alone, against nobody but itself and its past.
game: fungal
variant: small
steps: 1_990_000
minibatch: 256
gamma: 0.99
gae_lambda: 0.7
entropy: 0.03
network: {name: observation}
value: {margin_weight: 0}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 250_000, opponents: [heuristic]}
