# PPO from the features.
method: PPO
algorithm: ppo
network: {name: pointer, features: v1}
league: {self_play: 1, past: 0}
per_game: {fungal: tuned/ppo-features-fungal.yaml, penicillin: tuned/ppo-features-penicillin.yaml}
per_task: {fungal-mini-v3: tuned/ppo-features-mini.yaml}
per_benchmark: {v2: v2/ppo-features.yaml}
