# Fungal Feud `small` from the observation alone, by pure self-play.
game: fungal
variant: small
steps: 900_000
num_envs: 256
rollout_steps: 8
minibatch: 256
lr: 4.2e-3
gamma: 0.975
gae_lambda: 0.45
entropy: 0.09
final_entropy_share: 0.07
value_weight: 4
network: {name: observation, width: 32, depth: 1}
value: {margin_weight: 0.05}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 300_000, opponents: [heuristic]}
