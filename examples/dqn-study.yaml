# The example DQN as it stands among the benchmark's reference results.
method: DQN
algorithm: examples.dqn:DQN
network: {name: observation}
league: {self_play: 1, past: 0}
per_game: {fungal: tuned/dqn-fungal.yaml, penicillin: tuned/dqn-penicillin.yaml}
per_task: {fungal-mini-v3: tuned/dqn-mini.yaml}
per_benchmark: {v2: dqn-study-v2.yaml}
