# Penicillin `small` from the observation alone, against nobody but itself and its past.
game: penicillin
variant: small
steps: 1_990_000
minibatch: 256
gae_lambda: 0.85
entropy: 0.03
value_weight: 4
network: {name: observation, width: 48}
value: {margin_weight: 0.7, margin_scale: 10}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 250_000, opponents: [heuristic]}
