version: 1
game: fungal
variant: small
parameters:
  max_turns: 100
agents: [careful, heuristic, "mcts:25"]
games: 40
fewer_games:
  "mcts:25": 10
seed: 3
