# Neural fictitious self-play on Fungal Feud `tiny`.
game: fungal
variant: tiny
algorithm: nfsp
steps: 4_000_000
settings: {num_envs: 1024, rollout_steps: 8, minibatch: 512, updates: 6}
network: {width: 32}
value: {margin_weight: 0}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 4_000_000}
