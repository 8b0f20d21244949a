# KLENT from the observation.
method: KLENT
algorithm: klent
network: {name: observation}
league: {self_play: 1, past: 0}
per_game: {fungal: tuned/klent-fungal.yaml, penicillin: tuned/klent-penicillin.yaml}
per_task: {fungal-mini-v3: tuned/klent-mini.yaml}
