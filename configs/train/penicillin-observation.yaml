# Penicillin `small` from the observation alone, by pure self-play.
game: penicillin
variant: small
steps: 990_000
minibatch: 256
lr: 4e-3
gae_lambda: 0.85
entropy: 0.06
final_entropy_share: 0.2
value_weight: 8
network: {name: observation, width: 32}
value: {margin_weight: 0.7, margin_scale: 10}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 250_000, games: 100, opponents: [heuristic]}
