# The learning curves of PPO and Gumbel AlphaZero on Fungal Feud `small`.
version: 1
configs: [fungal-quick, fungal-alphazero]
seeds: [0, 1, 2]
