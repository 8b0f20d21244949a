"""The matches of an attack: the fresh learner's, a trial for each candidate, and the best one's in new games."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from petri.agents.spec import AgentSpec
from petri.compiled.rng import spawn
from petri.core.game import Game
from petri.core.spec import GameSpec
from petri.errors import InvalidInputError
from petri.evaluation.match import Match, play_match
from petri.evaluation.replay import record_match
from petri.files.schema import Model
from petri.files.storage import write_atomically
from petri.jobs.pool import Job
from petri.jobs.record import Record, check_unchanged, digest, fingerprints
from petri.jobs.runner import Runner

from ..run.folder import RunFolder
from ..run.metrics import FILE, is_score, read_metrics
from .folder import GAMES, TRIALS, VERSION, AttackPlan

_REPLAYS = 4
_SEARCH = "+model"
"""Ends the label of the candidate that searches with a model of the victim."""


class _Trial(Model):
    outcome: dict[str, Any]


@dataclass(frozen=True)
class Judge:
    """Every match loads both agents afresh."""

    plan: AttackPlan
    game: Game
    folder: Path
    runner: Runner
    threads: int
    trust: bool

    def summary(self, runs: Mapping[str, RunFolder]) -> dict[str, Any]:
        """From the attackers' runs by label. The fresh learner's is the first."""
        plan, (best, learner) = self.plan, next(iter(runs.items()))
        trial_seed, final_seed = spawn(plan.seed, 2, stream=9).tolist()
        final = self._match(kept := AgentSpec.parse(learner.last), plan.games or GAMES, final_seed)
        curve = [
            {"steps": int(row["steps"]), "score": score}
            for row in read_metrics(learner.path / FILE)
            for name, score in row.items()
            if is_score(name)
        ]
        outcome = _outcome(final)
        fresh = {"steps": curve[-1]["steps"], **outcome, "curve": curve, "curve_games": plan.attack.point_games}
        rows = [{"attacker": best, **outcome}]
        if not plan.fresh:
            candidates, rows = self._trials(runs, trial_seed)
            best = max(rows, key=lambda row: row["score"])["attacker"]
            final = self._match(kept := candidates[best], plan.games or GAMES, final_seed)
            outcome = _outcome(final)

        record_match(self.game, Match((best, final.names[1]), final.games), self.folder / "replays", limit=_REPLAYS)
        copy = self.folder / "attacker.safetensors"
        if best.endswith(_SEARCH):
            write_atomically(copy, runs[best.removesuffix(_SEARCH)].best.read_bytes())
            kept = self._searching(copy)
        elif kept.path is not None:
            write_atomically(copy, kept.files[0].read_bytes())
            kept = kept.with_path(copy)
        about = {"version": VERSION, **GameSpec.of(self.game).stored(), "agent": final.names[1], "seed": plan.seed}
        return about | {"attacker": best, "kept": str(kept)} | outcome | {"trials": rows, "fresh": fresh}

    def _trials(self, runs: Mapping[str, RunFolder], seed: int) -> tuple[dict[str, AgentSpec], list[dict[str, Any]]]:
        """The candidates by label, and a row for each. The best of the trained ones is then tried with search."""
        attack, trained = self.plan.attack, dict[str, AgentSpec]()
        for label, run in runs.items():
            trained |= {label + option: AgentSpec.parse(Path(f"{run.best}{option}")) for option in ("", "+greedy")}
        candidates = {name: spec for name in attack.rivals if self._can_play(spec := AgentSpec.parse(name))} | trained
        outcomes = self._try(candidates, seed)
        if self._simulations:
            label = max(trained, key=lambda name: outcomes[name]["score"]).removesuffix("+greedy")
            if self._can_play(searching := self._searching(runs[label].best)):
                outcomes = self._try(candidates := candidates | {label + _SEARCH: searching}, seed)
        return candidates, [{"attacker": label, **outcomes[label]} for label in candidates]

    @property
    def _simulations(self) -> int:
        return self.plan.attack.rollouts if self.game.turns is None else self.plan.attack.turns

    def _searching(self, weights: Path) -> AgentSpec:
        given = {"agent": str(weights), "victim": self.plan.agent, "simulations": self._simulations}
        given |= {"trust": True} if self.trust else {}
        arguments = ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in given.items())
        return AgentSpec.parse(f"petri_training:BestResponder({arguments})")

    def _can_play(self, candidate: AgentSpec) -> bool:
        loaded = candidate.load(self.plan.seed, trust=self.trust)
        try:
            loaded.check(self.game)
        except InvalidInputError:
            return False
        return True

    def _try(self, candidates: Mapping[str, AgentSpec], seed: int) -> dict[str, dict[str, Any]]:
        """A trial that the folder holds is not played again."""
        games, jobs = min(self.plan.games or GAMES, self.plan.attack.trial_games), []

        def trial(spec: AgentSpec) -> _Trial:
            return _Trial(outcome=_outcome(self._match(spec, games, seed)))

        for number, (label, spec) in enumerate(candidates.items(), 1):
            setup = digest([self.plan.model_dump(mode="json"), label])
            record = Record(self.folder / TRIALS / f"{number}.json", _Trial, setup, fingerprints({label: spec}), None)
            jobs.append(Job(label, functools.partial(trial, spec), record=record, here=True))
        trials = self.runner.run(jobs, "trials", news=lambda done: f"{done.outcome['score']:.3f}")
        return {label: trials[label].outcome for label in candidates}

    def _match(self, attacker: AgentSpec, games: int, seed: int) -> Match:
        plan = self.plan
        check_unchanged({plan.agent: plan.fingerprint} if plan.fingerprint else {})
        players = [spec.load(plan.seed, trust=self.trust) for spec in (attacker, AgentSpec.parse(plan.agent))]
        return play_match(self.game, players, games + games % 2, seed, threads=self.threads)


def _outcome(match: Match) -> dict[str, Any]:
    summary = match.summary()
    own = {key: value for key, value in summary["agents"][0].items() if key != "name"}
    return {"games": summary["games"], "distinct_games": summary["distinct_games"], **own}
