# Neural fictitious self-play from the observation.
method: NFSP
algorithm: nfsp
network: {name: observation}
league: {self_play: 1, past: 0}
per_game: {fungal: tuned/nfsp-fungal.yaml, penicillin: tuned/nfsp-penicillin.yaml}
per_task: {fungal-mini-v3: tuned/nfsp-mini.yaml}
per_benchmark: {v2: v2/nfsp.yaml}
