# Policy-space response oracles from the observation.
method: PSRO
algorithm: psro
network: {name: observation}
per_game: {fungal: tuned/psro-fungal.yaml, penicillin: tuned/psro-penicillin.yaml}
per_task: {fungal-mini-v3: tuned/psro-mini.yaml}
per_benchmark: {v2: v2/psro.yaml}
