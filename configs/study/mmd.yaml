# Magnetic mirror descent from the observation.
method: MMD
algorithm: mmd
network: {name: observation}
league: {self_play: 1, past: 0}
per_game: {fungal: tuned/mmd-fungal.yaml, penicillin: tuned/mmd-penicillin.yaml}
per_task: {fungal-mini-v3: tuned/mmd-mini.yaml}
per_benchmark: {v2: v2/mmd.yaml}
