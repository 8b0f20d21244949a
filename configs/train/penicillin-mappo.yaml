# MAPPO for two against two: one network plays every seat, and a central critic sees the whole sheet.
game: penicillin
variant: teams
steps: 4_000_000
value_weight: 4
network: {width: 48, central_critic: true}
league: {self_play: 0.5, opponents: [heuristic]}
evaluation: {every: 500_000, opponents: [heuristic]}
