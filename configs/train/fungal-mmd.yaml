# Magnetic mirror descent on Fungal Feud `small`.
game: fungal
variant: small
algorithm: mmd
steps: 990_000
settings: {gamma: 0.99, gae_lambda: 0.8, magnet_weight: 0.05, final_magnet_share: 0.4}
value: {margin_weight: 0}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 100_000}
