"""An evaluation during training: a match against each opponent, in each setup."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from petri.agents.base import Agent
from petri.agents.loading import load_agent
from petri.agents.names import display_name
from petri.core.game import Game
from petri.errors import InvalidInputError, NewSetupWarning
from petri.evaluation.match import play_match
from petri.evaluation.replay import record_match

_REPLAYS = 2
"""Of each match."""
_SEED = 2**40
"""Far from the seeds that people give to matches, so that their games are not those that picked the best."""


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
        self._games = games
        self.matches: dict[str, tuple[Game, list[Agent]]] = {}
        """By the name of its metric."""
        endings = [f"/setup{index}" * bool(index) for index in range(len(setups))]
        endings += [f"/test{index or ''}" for index in range(len(held_out))]
        for ending, game in zip(endings, (*setups, *held_out), strict=True):
            for opponent in dict.fromkeys(opponents):
                seats = [load_agent(opponent, seed, trust=trust) for _ in range(game.num_teams - 1)]
                seats[0].check(game)
                label = display_name(opponent) if isinstance(opponent, str) else seats[0].name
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

    def scores(self, agent: Agent, steps: int, folder: Path) -> dict[str, float]:
        """The first games of each match are kept in the folder."""
        self.check(agent)
        scores = {}
        for number, (name, (game, opponents)) in enumerate(self.matches.items(), 1):
            match = play_match(game, [agent, *opponents], self._games, _SEED + steps)
            plain = "-".join(re.findall("[A-Za-z0-9]+", match.names[1]))[-40:]  # A name may be a path, or anything.
            record_match(game, match, folder / "replays" / f"step-{steps}" / f"{number}-{plain}", limit=_REPLAYS)
            scores[name] = match.score()
        return scores
