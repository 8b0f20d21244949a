version: 1
game: penicillin
variant: standard
agents: [careful, heuristic, "mcts:25", "mcts:400", "planner:100", "best-v1+search:0", best-v1, "best+search:0", best]
anchor: heuristic
games: 100
fewer_games: {"mcts:400": 20, best-v1: 20, best: 20}
seed: 0
