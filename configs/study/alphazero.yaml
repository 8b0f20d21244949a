# Gumbel AlphaZero from the observation.
method: AlphaZero
algorithm: alphazero
network: {name: observation}
league: {self_play: 1, past: 0}
per_game: {fungal: tuned/alphazero-fungal.yaml, penicillin: tuned/alphazero-penicillin.yaml}
per_task: {fungal-mini-v3: tuned/alphazero-mini.yaml}
per_benchmark: {v2: v2/alphazero.yaml}
