# Neural fictitious self-play on Fungal Feud `small`.
game: fungal
variant: small
algorithm: nfsp
steps: 990_000
settings: {gamma: 0.98, anticipatory: 0.2, reservoir_capacity: 200_000}
value: {margin_weight: 0}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 100_000}
