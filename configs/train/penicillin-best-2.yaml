# The second half of the recipe of `best-v2` for Penicillin `standard`: it meets its attackers, and explores less. First:
#   petri train penicillin-best --out runs/penicillin-best
#   petri attack penicillin runs/penicillin-best/checkpoints/last.safetensors --benchmark v2 --seed 777 --out runs/penicillin-attack
game: penicillin
variant: standard
algorithm: expert
steps: 26_000_000
start_from: runs/penicillin-best/checkpoints/last.safetensors
settings:
  {num_envs: 1024, rollout_steps: 24, minibatch: 1536, optimiser: muon, lr: 1e-3, final_lr_share: 0.05, gae_lambda: 0.85,
   entropy: 0.01, final_entropy_share: 0.3, value_weight: 6, weight_decay: 0.03, negligible: 1e-3, search_share: 0.04,
   imitation_weight: 0.15, attack_every: 3_700_000, attack_steps: 2_000_000,
   openings: {horizon: 200, played_out: 0.15, archived: 0.25, perturbed: 0.2}}
network: {features: v1, width: 96}
value: {margin_weight: 0.4, margin_scale: 12}
search: {method: turns, simulations: 32}
league:
  self_play: 0.4
  opponents: ["planner:25", runs/penicillin-attack/attackers/attacker-1-seed777, runs/penicillin-attack/attacker.safetensors]
  past: 4
  snapshot_every: 26_000_000
evaluation: {every: 4_000_000, games: 200, opponents: ["planner:50"]}
