version: 1
game: penicillin
variant: small
parameters:
  players: 2
  paper_mm: [140.0, 140.0]
  spot_mm: 19.05
  pitch_mm: 10.0
  starting_spots: 4
  max_feelers: 5
  allow_pass: false
  random_setup: false
agents: [careful, heuristic, best+search:0]
games: 4
fewer_games: {}
seed: 0
