# The example SPO, from the observation and by pure self-play. A study gives it each task's game and budget.
algorithm: examples.spo:SPO
network: {name: observation, width: 32, depth: 1}
value: {margin_weight: 0.2}
league: {self_play: 1, past: 0}
