# For `penicillin-teams-v2`: the study `ppo` as it is there, with a critic that sees the whole state.
method: MAPPO
algorithm: ppo
lr: 5e-3
entropy: 0.15
gamma: 0.997
gae_lambda: 0.85
value_weight: 8
minibatch: 256
network: {name: observation, width: 32, central_critic: true}
value: {margin_weight: 0.7, margin_scale: 10}
league: {self_play: 1, past: 0}
