"""Where the import paths of earlier releases lead now, so that programs, pickles and entry points keep working."""

import importlib
import pkgutil
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def _names(old: str, new: str, names: str) -> dict[str, str]:
    return {f"{old}:{name}": f"{new}:{name}" for name in names.split()}


MOVED = {
    "petri.arena": "petri.evaluation.match",
    "petri.bitset": "petri.compiled.bitset",
    "petri.chance": "petri.core.chance",
    "petri.features": "petri.core.features",
    "petri.game": "petri.core.game",
    "petri.invariants": "petri.testing.invariants",
    "petri.jit": "petri.compiled.jit",
    "petri.kernels": "petri.core.kernels",
    "petri.loading": "petri.agents.loading",
    "petri.memory": "petri.compiled.memory",
    "petri.policies": "petri.agents.policies",
    "petri.protocol": "petri.evaluation.benchmark",
    "petri.record": "petri.compiled.record",
    "petri.registry": "petri.core.registry",
    "petri.replay": "petri.evaluation.replay",
    "petri.rng": "petri.compiled.rng",
    "petri.rules": "petri.core.rules",
    "petri.schema": "petri.files.schema",
    "petri.search.mcts": "petri.agents.mcts",
    "petri.soak": "petri.testing.soak",
    "petri.view": "petri.core.view",
    "petri_training.agent": "petri_training.agents.network",
    "petri_training.config:load_config": "petri_training.run.loading:load_config",
    "petri_training.encoding": "petri_training.networks.encoder",
    "petri_training.policy": "petri_training.networks.policy",
    "petri_training.report_cli": "petri_training.report.cli",
    "petri_training.shipped": "petri_training.agents.best",
    "petri_training.sweep_cli": "petri_training.sweep.cli",
    "petri_training.sweep_config": "petri_training.sweep.config",
    **_names("petri.agents", "petri.agents.base", "Agent running_env static_values"),
    **_names("petri.adapters.extractors", "penicillin_env.extractor", "SpotsExtractor extractor_for"),
    "petri.agents:CompiledAgent": "petri.agents.builtin:CompiledAgent",
    "petri.agents:UserAgent": "petri.agents.user:UserAgent",
    "petri_training.agent:Mind": "petri_training.agents.network:Actor",
    "petri_training.encoding:History": "petri_training.networks.frame_stack:FrameStack",
    **_names("petri_training.networks", "petri_training.networks.mlp", "Dense Extracted Mlp"),
    **_names("petri_training.networks", "petri_training.networks.pointer", "Pointer _Round"),
    **_names("petri_training.run", "petri_training.run.loop", "resume train"),
    **_names("petri_training.sweep", "petri_training.sweep.run", "Rows resume_sweep run_sweep"),
}
"""From an old `module` or `module:name` to the new one."""


def moved_from(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module, which finds the names and the submodules that have left it."""

    def find(name: str) -> Any:
        if f"{module}:{name}" in MOVED:
            return pkgutil.resolve_name(MOVED[f"{module}:{name}"])
        if f"{module}.{name}" in MOVED:
            return importlib.import_module(f"{module}.{name}")
        if module in MOVED and not name.startswith("__"):
            return getattr(importlib.import_module(MOVED[module]), name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class _OldPaths(MetaPathFinder, Loader):
    """An old path is the new module itself or, if some of its names have changed, a module that looks each one up."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if any(old.startswith(f"{name}:") for old in MOVED):
            vars(module)["__getattr__"] = moved_from(name)
        else:
            sys.modules[name] = importlib.import_module(MOVED[name])


sys.meta_path.append(_OldPaths())  # Last, so a path that still has a file keeps it.
