# For `penicillin-teams-v3`: the study `ppo`, with a critic that sees the whole state.
method: MAPPO
per_game:
  fungal: [tuned/ppo-fungal.yaml, &own {network.central_critic: true}]
  penicillin: [tuned/ppo-penicillin.yaml, *own]
per_benchmark: {v2: v2/mappo.yaml}
