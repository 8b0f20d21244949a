# The study `ppo`, with a memory.
method: Recurrent PPO
per_game:
  fungal: [tuned/ppo-fungal.yaml, &memory {network.memory: gru}]
  penicillin: [tuned/ppo-penicillin.yaml, *memory]
per_task:
  fungal-mini-v3: [tuned/ppo-mini.yaml, *memory]
