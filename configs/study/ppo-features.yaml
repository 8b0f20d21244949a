# PPO from the features.
method: PPO
algorithm: ppo
network: {name: pointer, features: v1}
league: {self_play: 1, past: 0}
per_game: {fungal: tuned/ppo-features-fungal.yaml}
per_benchmark: {v2: v2/ppo-features.yaml}
