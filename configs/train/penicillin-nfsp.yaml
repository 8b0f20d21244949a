# Neural fictitious self-play on Penicillin `small`.
game: penicillin
variant: small
algorithm: nfsp
steps: 990_000
settings: {gamma: 0.98, anticipatory: 0.2, reservoir_capacity: 200_000}
network: {width: 48}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 100_000}
