# Penicillin `small`, by sb3-contrib's MaskablePPO.
game: penicillin
variant: small
algorithm: sb3
steps: 2_000_000
# Every game waits for the longest run of replies, which is slow if a network makes them. Many games share that wait.
num_envs: 1024
rollout_steps: 12
minibatch: 256
entropy: 0.01
network: {observation: spots, width: 128}
league: {self_play: 0.2, opponents: [careful], past: 0}
evaluation: {every: 250_000}
