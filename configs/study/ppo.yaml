# PPO from the observation.
algorithm: ppo
network: {name: observation, width: 32}
