"""Self-play with sb3-contrib's MaskablePPO: it holds one seat in each game, and the league holds the others."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from torch import Tensor

from petri.adapters.sb3 import PetriVecEnv
from petri.agents.base import Agent
from petri.compiled.jit import bind
from petri.compiled.record import Array
from petri.compiled.rng import spawn
from petri.core.game import Game
from petri.core.rewards import shaped_returns
from petri.solo import Outcome

from ..checkpoint import section
from ..config import Config
from ..rollout.seating import Seating
from .learner import ADAM, Learner

_FIGURES = {
    "policy_loss": "policy_gradient_loss",
    "value_loss": "value_loss",
    "kl": "approx_kl",
    "clip_fraction": "clip_fraction",
    "explained_variance": "explained_variance",
    "lr": "learning_rate",
}
_LARGEST_LOGIT = 1e7
"""MaskablePPO masks a logit by making it -1e8, so legal ones near that would let illegal actions through."""


class _Opponents(Agent):
    """Plays each game as the opponent that was drawn for it."""

    def __init__(self, seating: Seating) -> None:
        super().__init__("the league", 0)
        self._seating, self.moves_made = seating, 0

    def choose(self, game: Game, states: Array, which: Array, rngs: Array) -> Array:
        moves, drawn = np.empty(len(which), np.int64), self._seating.opponents[which]
        for opponent in np.unique(drawn).tolist():
            moves[drawn == opponent] = self._seating.opponent_moves(opponent, states, which[drawn == opponent], rngs)
        self._seating.note(states, which, moves)
        self.moves_made += len(which)
        return moves


class _LeagueVecEnv(PetriVecEnv):
    """Draws an opponent for each new game, and pays what the other algorithms value a game at."""

    def __init__(self, config: Config, seating: Seating) -> None:
        self._config, self._seating, self._opponents = config, seating, _Opponents(seating)
        options = {"opponent": self._opponents, "observation": config.network.observation, "illegal_action": "raise"}
        super().__init__(seating.game, config.num_envs, **options)
        self._all = np.arange(self.num_envs)
        self._running = False

    def reset(self) -> Array:
        """Begin the games, unless a checkpoint has brought its own."""
        if not self._running:
            self._seating.draw(self._all)
            self._solo.start(spawn(self._config.seed, self.num_envs, stream=2))
            self._running = True
        return self._observe()

    def _play(self, actions: Array) -> Outcome:
        solo, seating = self._solo, self._seating
        seating.note(solo.states, self._all, actions)
        _, terminated, truncated = solo.step(actions)
        ended, (rewards, scores) = terminated | truncated, solo.game.results(solo.states)
        worth = np.zeros(rewards.shape, np.float32)
        bind(shaped_returns)(rewards.astype(np.float32), scores, terminated, self._config.value.margin, worth)
        games = np.flatnonzero(ended)
        seating.league.record(seating.opponents[games], rewards[games, solo.seats[games]])
        seating.draw(games)
        # A truncated game is worth 0. Told of the truncation, MaskablePPO would add the last observation's value.
        return Outcome(worth[self._all, solo.seats], ended, np.zeros_like(ended))

    @property
    def states(self) -> Array:
        return self._solo.states

    def take_replies(self) -> int:
        """How many moves the opponents have made since the last call."""
        made, self._opponents.moves_made = self._opponents.moves_made, 0
        return made

    def save(self) -> dict[str, Array]:
        return self._seating.save(self.states, self._solo.rngs) if self._running else {}

    def load(self, arrays: dict[str, Array]) -> None:
        self._solo.adopt(*self._seating.load(arrays))
        self._running = True


class Sb3Trainer(Learner):
    def __init__(self, config: Config, *, trust: bool = False) -> None:
        super().__init__(config, trust)
        seed = int(spawn(config.seed, 1)[0])
        self.seating = Seating(self.games[0], config.num_envs, seed, self.policy, self.league)
        self.envs, self._lr = _LeagueVecEnv(config, self.seating), config.lr
        self.model = MaskablePPO(
            "MlpPolicy",
            self.envs,
            learning_rate=lambda _: self._lr,  # Its own schedule would begin anew at each call of `learn`.
            n_steps=config.rollout_steps,
            batch_size=config.minibatch,
            n_epochs=config.epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip,
            vf_coef=config.value_weight,
            max_grad_norm=config.max_grad_norm,
            policy_kwargs={
                "features_extractor_class": self.games[0].extractor(self.seating.learner.encode.view),
                "features_extractor_kwargs": {"width": config.network.width, "depth": config.network.depth},
                "net_arch": [],
                "optimizer_kwargs": ADAM,
            },
            device=self.device,
        )
        self.model.set_logger(Logger(None, []))  # The default one makes a folder at each call.
        # With the same layers in both, whatever MaskablePPO learns is what the policy plays and saves.
        theirs, ours = self.model.policy, self.policy.get_submodule("networks.0.network")
        ours.extractor, ours.logits, ours.value = theirs.features_extractor, theirs.action_net, theirs.value_net
        self.optimiser = theirs.optimizer
        theirs.action_net.register_forward_hook(self._check_logits)

    def _check_logits(self, _layer: Any, _features: Any, logits: Tensor) -> None:
        """Spoilt weights show here first, whether they next play or learn."""
        low, high = logits.detach().aminmax()
        self._check_finite(0.0 if -_LARGEST_LOGIT < low <= high < _LARGEST_LOGIT else torch.inf)

    def _iterate(self, progress: float) -> dict[str, float]:
        config, model = self.config, self.model
        samples = config.num_envs * config.rollout_steps
        self._lr, model.ent_coef = config.lr_at(progress), config.entropy_at(progress)
        seed = int(self.generator.integers(2**32))  # It draws from the global generators, which anything may disturb.
        np.random.seed(seed)
        torch.manual_seed(seed)
        model.learn(samples, log_interval=2, reset_num_timesteps=False)  # One rollout, so its log is not yet cleared.
        self.steps += samples + self.envs.take_replies()

        logged = model.logger.name_to_value
        figures = {ours: float(logged[f"train/{theirs}"]) for ours, theirs in _FIGURES.items()}
        entropy = -float(logged["train/entropy_loss"])
        loss = figures["policy_loss"] + config.value_weight * figures["value_loss"] - model.ent_coef * entropy
        self._check_finite(loss)
        self._check_play(self.seating.learner.encode(self.envs.states, np.arange(min(64, config.num_envs))))
        return figures | {"loss": loss, "entropy": entropy, "samples": samples}

    def _save_games(self) -> dict[str, Array]:
        return {f"envs.{name}": array for name, array in self.envs.save().items()}

    def _load_games(self, arrays: dict[str, Array]) -> None:
        if self.steps:
            self.envs.load(section(arrays, "envs"))

    def _generators(self) -> list[np.random.Generator]:
        return [self.generator, self.seating.generator]
