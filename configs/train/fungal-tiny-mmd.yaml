# Magnetic mirror descent toward an equilibrium of Fungal Feud `tiny`.
game: fungal
variant: tiny
algorithm: mmd
steps: 3_000_000
settings: {num_envs: 1024, rollout_steps: 16, minibatch: 1024, gamma: 1, magnet_weight: 0.2, final_magnet_share: 0.2}
network: {width: 32}
value: {margin_weight: 0}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 3_000_000}
