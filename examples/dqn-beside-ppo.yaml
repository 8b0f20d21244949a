configs: [dqn.yaml, fungal-observation]
set: {steps: 500_000, evaluation.every: 50_000}
seeds: [0, 1, 2]
