"""RLlib's PPO learns Fungal Feud by self-play, with one policy for both seats. It needs the `rllib` extra."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

# Ray reads these on import. The first keeps it on loopback, on Linux too.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModule, RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule

import petri
from petri import play_match
from petri.adapters.rllib import PetriEnv

GAME, VARIANT = "fungal", "small"
ENV_CONFIG = {"game": GAME, "variant": VARIANT}


class Player:
    """The module as a Petri agent."""

    def __init__(self, module: RLModule) -> None:
        self.module, self.env = module, PetriEnv(ENV_CONFIG)

    def act(self, env: petri.Env) -> int:
        seen = self.env.convert(env.observe(env.agent_selection))
        inputs = {key: torch.from_numpy(array[None]) for key, array in seen.items()}
        logits = self.module.forward_inference({"obs": inputs})["action_dist_inputs"]
        return int(logits.softmax(1).multinomial(1))


def score(player: Player, games: int) -> str:
    game = petri.make(GAME, variant=VARIANT).game
    own = play_match(game, [petri.load_agent(player), petri.load_agent("careful")], games).summary()["agents"][0]
    low, high = own["interval"]
    return f"{own['score']:.3f} against careful in {games} games (95% interval {low:.3f} to {high:.3f})"


def start_ray(home: str) -> None:
    """Even with usage statistics off, Ray asks the clouds' metadata servers where it is, unless it finds this file."""
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with patch.dict(os.environ, HOME=home, USERPROFILE=home):
        ray.init(address="local", num_cpus=1, num_gpus=0, include_dashboard=False, object_store_memory=10**8)


def configure() -> PPOConfig:
    model = {"fcnet_hiddens": [128], "fcnet_activation": "relu"}
    return (
        PPOConfig()
        .environment(PetriEnv, env_config=ENV_CONFIG)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=32)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule, model_config=model))
        .training(train_batch_size_per_learner=2048, minibatch_size=512, num_epochs=3, lr=2e-3)
        .training(gamma=0.96, lambda_=0.9, clip_param=0.2, entropy_coeff=0.01, use_kl_loss=False)
        .debugging(seed=0)  # RLlib gives game i the seed `seed + i`, so take 1000 for the next run, not 1.
    )


def main(steps: int = 61_440, games: int = 400) -> None:
    with tempfile.TemporaryDirectory() as home:
        start_ray(home)
        try:
            algorithm = configure().build_algo()
            player = Player(algorithm.get_module("shared"))
            print("untrained:", score(player, games), flush=True)
            while algorithm.train()["num_env_steps_sampled_lifetime"] < steps:
                pass
            print("trained:", score(player, games))
            algorithm.stop()
        finally:
            ray.shutdown()


if __name__ == "__main__":
    main()
