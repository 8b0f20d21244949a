# For `penicillin-teams-v3`: the study `ppo`, with a network for each seat.
method: IPPO
per_game:
  fungal: [tuned/ppo-fungal.yaml, &own {network.per_seat: true}]
  penicillin: [tuned/ppo-penicillin.yaml, *own]
per_benchmark: {v2: v2/ippo.yaml}
