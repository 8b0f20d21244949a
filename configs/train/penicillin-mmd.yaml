# Magnetic mirror descent on Penicillin `small`.
game: penicillin
variant: small
algorithm: mmd
steps: 990_000
settings: {value_weight: 4, magnet_weight: 0.05, final_magnet_share: 0.4}
network: {width: 48}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 100_000}
