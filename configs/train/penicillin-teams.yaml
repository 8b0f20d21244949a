# Penicillin for two against two. One network plays every seat.
game: penicillin
variant: teams
steps: 4_000_000
value_weight: 4
network: {width: 48}
league: {self_play: 0.5, opponents: [heuristic]}
evaluation: {every: 500_000, opponents: [heuristic]}
