# Neural fictitious self-play from the observation.
method: NFSP
algorithm: nfsp
network: {name: observation}
league: {self_play: 1, past: 0}
per_game: {fungal: tuned/nfsp-fungal.yaml}
per_benchmark: {v2: v2/nfsp.yaml}
