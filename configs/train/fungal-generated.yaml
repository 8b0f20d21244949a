# Fungal Feud on the generated boards, scored on the held-out ones too.
game: fungal
variant: generated
steps: 16_000_000
workers: 2
settings:
  {num_envs: 512, rollout_steps: 16, minibatch: 768, optimiser: muon, lr: 6e-3, gamma: 0.995, gae_lambda: 0.7,
   entropy: 0.04, value_weight: 3}
network: {width: 48}
value: {margin_weight: 0}
search: {simulations: 0}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 2_000_000, games: 1000, opponents: [heuristic], setups: [{boards: generated-test, num_boards: 0}]}
