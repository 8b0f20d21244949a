# KLENT from the observation.
method: KLENT
algorithm: klent
network: {name: observation}
league: {self_play: 1, past: 0}
per_game: {fungal: tuned/klent-fungal.yaml}
