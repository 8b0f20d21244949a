# Penicillin `small` for three players.
game: penicillin
variant: small
parameters: {players: 3}
steps: 1_500_000
value_weight: 4
network: {width: 48}
league: {self_play: 0.4}
evaluation: {every: 250_000}
