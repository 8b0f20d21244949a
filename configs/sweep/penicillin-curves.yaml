# The learning curves of PPO and Gumbel AlphaZero on Penicillin `small`.
version: 1
configs: [penicillin-quick, penicillin-alphazero]
seeds: [0, 1, 2]
