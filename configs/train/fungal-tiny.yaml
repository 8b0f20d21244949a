# Pure self-play toward an equilibrium of Fungal Feud `tiny`. Strong entropy keeps the policy from cycling.
game: fungal
variant: tiny
steps: 3_000_000
num_envs: 1024
rollout_steps: 16
minibatch: 1024
gamma: 1
entropy: 0.2
final_entropy_share: 0.2
network: {width: 32}
value: {margin_weight: 0}
league: {self_play: 1, opponents: [], past: 0}
evaluation: {every: 3_000_000}
