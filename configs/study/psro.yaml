# Policy-space response oracles from the observation.
method: PSRO
algorithm: psro
network: {name: observation}
per_game: {fungal: tuned/psro-fungal.yaml}
per_benchmark: {v2: v2/psro.yaml}
