# Penicillin `small` from the observation alone, by pure self-play.
game: penicillin
variant: small
steps: 300_000
num_envs: 64
rollout_steps: 8
minibatch: 256
optimiser: muon
lr: 0.02
clip: 0.12
gae_lambda: 0.5
entropy: 0.19
final_entropy_share: 0.14
value_weight: 6
network: {name: observation, width: 32, depth: 1}
value: {margin_weight: 0.08}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 100_000, games: 100, opponents: [heuristic]}
