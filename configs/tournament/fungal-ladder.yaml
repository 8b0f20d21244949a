version: 1
game: fungal
variant: standard
agents: [careful, random, heuristic, "mcts:25", "mcts:100", "mcts:400", best-v1, best]
anchor: heuristic
games: 200
seed: 0
