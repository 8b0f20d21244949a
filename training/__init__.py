"""Trainers and trained agents. This folder installs as `petri_training`, and imports itself relatively."""

import importlib
from typing import TYPE_CHECKING, Any

from petri.files.schema import Model as Settings

if TYPE_CHECKING:
    from .agents.best_responder import BestResponder
    from .agents.network import NetworkAgent
    from .algorithms.base import Algorithm, Context
    from .algorithms.optimisation import annealed, descend, make_optimiser, minibatches, update_target
    from .algorithms.ppo import PPO, OnPolicy
    from .algorithms.state import Resumable
    from .attack.run import resume_attack, run_attack
    from .networks.net import Outputs
    from .networks.policy import Policy
    from .networks.ragged import best_moves, by_action, log_softmax, per_move, per_position
    from .report.comparison import compare
    from .report.curves import summarise
    from .report.plot import plot_curves
    from .rollout.buffers import ReplayBuffer, Reservoir, Sample
    from .rollout.collector import Collector
    from .rollout.episodes import Finished
    from .rollout.gae import gae
    from .rollout.targets import Targets
    from .rollout.transitions import Transitions
    from .run.loading import load_config
    from .run.logger import Logger
    from .run.loop import Result, resume, train
    from .study.scoring import score_method
    from .study.study import resume_study, run_study
    from .sweep.config import load_sweep
    from .sweep.run import resume_sweep, run_sweep
    from .tune.run import resume_tuning, run_tuning

__all__ = [
    "PPO",
    "Algorithm",
    "BestResponder",
    "Collector",
    "Context",
    "Finished",
    "Logger",
    "NetworkAgent",
    "OnPolicy",
    "Outputs",
    "Policy",
    "ReplayBuffer",
    "Reservoir",
    "Result",
    "Resumable",
    "Sample",
    "Settings",
    "Targets",
    "Transitions",
    "annealed",
    "best_moves",
    "by_action",
    "compare",
    "descend",
    "gae",
    "load_config",
    "load_sweep",
    "log_softmax",
    "make_optimiser",
    "minibatches",
    "per_move",
    "per_position",
    "plot_curves",
    "resume",
    "resume_attack",
    "resume_study",
    "resume_sweep",
    "resume_tuning",
    "run_attack",
    "run_study",
    "run_sweep",
    "run_tuning",
    "score_method",
    "summarise",
    "train",
    "update_target",
]
_HOMES = {
    ".agents.best_responder": "BestResponder",
    ".agents.network": "NetworkAgent",
    ".algorithms.base": "Algorithm Context",
    ".algorithms.optimisation": "annealed descend make_optimiser minibatches update_target",
    ".algorithms.ppo": "OnPolicy PPO",
    ".algorithms.state": "Resumable",
    ".attack.run": "resume_attack run_attack",
    ".study.scoring": "score_method",
    ".study.study": "resume_study run_study",
    ".networks.ragged": "best_moves by_action log_softmax per_move per_position",
    ".networks.net": "Outputs",
    ".networks.policy": "Policy",
    ".report.comparison": "compare",
    ".report.curves": "summarise",
    ".report.plot": "plot_curves",
    ".rollout.buffers": "ReplayBuffer Reservoir Sample",
    ".rollout.collector": "Collector",
    ".rollout.episodes": "Finished",
    ".rollout.gae": "gae",
    ".rollout.targets": "Targets",
    ".rollout.transitions": "Transitions",
    ".run.loading": "load_config",
    ".run.logger": "Logger",
    ".run.loop": "Result resume train",
    ".sweep.config": "load_sweep",
    ".sweep.run": "resume_sweep run_sweep",
    ".tune.run": "resume_tuning run_tuning",
}


def __getattr__(name: str) -> Any:
    """Every `petri` command imports this package, so it imports torch only for a name that needs it."""
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(home, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
