# PPO from the observation.
method: PPO
algorithm: ppo
network: {name: observation}
league: {self_play: 1, past: 0}
per_game: {fungal: tuned/ppo-fungal.yaml, penicillin: tuned/ppo-penicillin.yaml}
per_task: {fungal-mini-v3: tuned/ppo-mini.yaml}
per_benchmark: {v2: v2/ppo.yaml}
