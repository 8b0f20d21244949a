# IPPO for two against two: each seat has a network of its own.
game: penicillin
variant: teams
steps: 4_000_000
value_weight: 4
network: {width: 48, per_seat: true}
league: {self_play: 0.5, opponents: [heuristic]}
evaluation: {every: 500_000, opponents: [heuristic]}
