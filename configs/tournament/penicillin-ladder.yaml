version: 1
game: penicillin
variant: openings-test
agents: [careful, heuristic, "mcts:25", "mcts:400", "planner:100", "best-v1+search:0", "best-v2+search:0", best-v2, "best+search:0", best]
anchor: heuristic
games: 200
fewer_games: {"mcts:400": 60, best-v2: 60, best: 60}
seed: 0
