"""An evaluation during training: a match against each opponent, in each setup."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from petri.agents.base import Agent
from petri.agents.loading import load_agent
from petri.agents.spec import AgentSpec
from petri.core.game import Game
from petri.core.spec import same_game
from petri.errors import InvalidInputError, NewSetupWarning
from petri.evaluation.match import Match, play_match
from petri.evaluation.replay import record_match

_REPLAYS = 2
"""Of each match."""
_SEED = 2**40
"""Far from the seeds that people give to matches, so that their games are not those that picked the best."""
_SEED_STRIDE = 0x9E3779B97F4A7C15
"""Between the games of one run's seed and the next: odd, and far more than a run has steps."""


class Evaluator:
    def __init__(
        self,
        setups: Sequence[Game],
        opponents: Sequence[Any],
        games: int,
        seed: int,
        trust: bool,
        held_out: Sequence[Game] = (),
    ) -> None:
        self._games, self._seed = games, seed
        self.matches: dict[str, tuple[Game, list[Agent]]] = {}
        """By the name of its metric."""
        endings = [f"/setup{index}" * bool(index) for index in range(len(setups))]
        endings += [f"/test{index or ''}" for index in range(len(held_out))]
        for index, (ending, game) in enumerate(zip(endings, (*setups, *held_out), strict=True)):
            if index < len(setups) and any(same_game(game, earlier) for earlier in setups[:index]):
                continue  # It is listed again only to get more of the training games.
            for opponent in dict.fromkeys(opponents):
                seats = [load_agent(opponent, seed, trust=trust) for _ in range(game.num_teams - 1)]
                seats[0].check(game)
                label = AgentSpec.parse(opponent).name if isinstance(opponent, str) else seats[0].name
                if (name := f"score/{label}{ending}") in self.matches:
                    raise InvalidInputError(f"two of the evaluation's opponents are both named {label}")
                self.matches[name] = game, seats
        self.in_training = [name for name, (game, _) in self.matches.items() if game in setups]
        """The metrics of the setups that the run trains on."""

    def check(self, agent: Agent) -> None:
        """Refuse an agent that cannot play every setup. That some are new to it is the point, so it is not told."""
        with warnings.catch_warnings(action="ignore", category=NewSetupWarning):
            for game, _ in self.matches.values():
                agent.check(game)

    def play(self, agent: Agent, steps: int) -> dict[str, Match]:
        """Each run's seed and each count of steps has games of its own. No evaluation has those of step -1."""
        self.check(agent)
        seed = (_SEED + _SEED_STRIDE * self._seed + steps) % 2**63
        return {
            name: play_match(game, [agent, *seats], self._games, seed) for name, (game, seats) in self.matches.items()
        }

    def scores(self, agent: Agent, steps: int, folder: Path) -> dict[str, float]:
        """The first games of each match are kept in the folder."""
        matches = self.play(agent, steps)
        for number, (name, match) in enumerate(matches.items(), 1):
            plain = "-".join(re.findall("[A-Za-z0-9]+", match.names[1]))[-40:]  # A name may be a path, or anything.
            place = folder / "replays" / f"step-{steps}" / f"{number}-{plain}"
            record_match(self.matches[name][0], match, place, limit=_REPLAYS)
        return {name: match.score() for name, match in matches.items()}
