# Fungal Feud `small`, by sb3-contrib's MaskablePPO.
game: fungal
variant: small
algorithm: sb3
steps: 990_000
rollout_steps: 16
minibatch: 256
lr: 1e-3
gamma: 0.99
gae_lambda: 0.8
entropy: 0.04
final_entropy_share: 0.05
value_weight: 0.5
network: {width: 128}
value: {margin_weight: 0}
league: {self_play: 0.3, opponents: [careful], past: 1}
evaluation: {every: 250_000}
