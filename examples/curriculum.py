"""PPO that replays the hardest boards: those on which it has lately done worst against its league.

    petri study examples/curriculum.yaml --tasks fungal-unseen-v3

Boards are drawn by rank, as in Prioritized Level Replay (Jiang, Grefenstette and Rocktäschel, 2021). The openings of
a book are chosen in the same way. A game with one board trains as plain PPO does.
"""

import numpy as np

import petri_training as pt


class HardestBoards(pt.PPO):
    saved = (*pt.PPO.saved, "results")

    class Settings(pt.PPO.Settings):
        replayed: float = 0.5  # The share of the games that are drawn by rank. The rest are drawn evenly.
        forgetting: float = 0.3

    def __init__(self, settings, context):
        super().__init__(settings, context)
        self.results = np.zeros(context.game.num_boards)
        self.collector.choose_boards = self.choose_boards

    def choose_boards(self, game, count):
        """`generator` is saved with the run, so a resumed run chooses the same boards."""
        ranks = len(self.results) ** self.generator.random(count)  # The chance of a rank falls as 1 / rank.
        hardest = np.argsort(self.results, kind="stable")[ranks.astype(int) - 1]
        even = self.generator.integers(game.num_boards, size=count)
        return np.where(self.generator.random(count) < self.settings.replayed, hardest, even)

    def collect(self):
        rollout, finished = super().collect(), self.collector.finished
        results = (finished.rewards * finished.learner).sum(1) / finished.learner.sum(1)  # In self-play this is 0.
        for board, result in zip(finished.boards, results, strict=True):
            self.results[board] += self.settings.forgetting * (result - self.results[board])
        return rollout

    def iterate(self):
        return super().iterate() | {"hardest_result": self.results.min()}
