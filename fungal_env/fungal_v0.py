"""Fungal Feud as PettingZoo environments. `petri.Env` lists the options, and `docs/fungal.md` the parameters."""

from typing import Any

from petri.aec import Env
from petri.parallel import Parallel


def env(**options: Any) -> Env:
    return Env("fungal_v0", **options)


def parallel_env(**options: Any) -> Parallel:
    return Parallel("fungal_v0", **options)


raw_env = env
"""The environment checks its own input, so there are no wrappers to leave off."""
