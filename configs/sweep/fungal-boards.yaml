# How well PPO generalises from 1, 10, 100 and 1,000 of Fungal Feud's generated boards.
version: 1
configs: [fungal-generated]
set: {steps: 1_500_000, workers: 1, network.width: 32, settings.num_envs: 256, settings.minibatch: 512, evaluation.every: 500_000, evaluation.games: 200}
grid:
  parameters.num_boards: [1, 10, 100, 1000]
seeds: [0, 1, 2]
