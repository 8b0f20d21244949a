"""What a finished tournament says: its summary, and its cross table as CSV."""

import csv
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from petri.evaluation.match import wilson_interval
from petri.files.storage import as_cell
from petri.tournament.config import Tournament
from petri.tournament.playing import PairingResult
from petri.tournament.ratings import cycles, rate, total_points


def summarise(config: Tournament, results: Sequence[PairingResult]) -> dict[str, Any]:
    """The result, as `petri tournament --json` prints it. Agents come strongest first."""
    count, anchor = len(config.agents), config.anchor_place()
    names = config.shown_names(tuple(range(count)))
    elo, intervals = rate(results, count, anchor, config.seed)
    points = total_points(results, count)
    games = np.rint(points + points.T).astype(np.int64)
    scores = points / np.maximum(games, 1)
    surely = np.vectorize(lambda score, played: wilson_interval(score, played)[0] > 0.5)(scores, np.maximum(games, 1))
    clear = cycles(surely)
    order = np.argsort(-elo, kind="stable").tolist()
    pairings = [
        {"agents": config.shown_names(pairing), "games": rewards[..., 0].size, "distinct_games": distinct}
        for pairing, rewards, distinct, _ in results
    ]
    return {
        "version": 1,
        "game": config.game,
        "game_version": config.game_version,
        "variant": config.variant,
        "games": sum(result.rewards[..., 0].size for result in results),
        "distinct_games": sum(result.distinct_games for result in results),
        "anchor": names[anchor],
        "agents": [
            {
                "name": names[agent],
                "elo": float(elo[agent]),
                "interval": intervals[agent].tolist(),
                "score": float(points[agent].sum() / games[agent].sum()),
            }
            for agent in order
        ],
        "cross_table": [
            [float(scores[row, column]) if games[row, column] else None for column in order] for row in order
        ],
        "cycles": [
            {"agents": config.shown_names(cycle), "clear": cycle in clear}
            for cycle in dict.fromkeys([*clear, *cycles(scores > 0.5)])
        ],
        "pairings": pairings,
    }


def cross_table_csv(summary: dict[str, Any]) -> bytes:
    """The byte-order mark tells a spreadsheet that the names are UTF-8."""
    names, text = [as_cell(agent["name"]) for agent in summary["agents"]], io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["agent", *names])
    for name, scores in zip(names, summary["cross_table"], strict=True):
        writer.writerow([name, *("" if score is None else f"{score:.4f}" for score in scores)])
    return text.getvalue().encode("utf-8-sig")
