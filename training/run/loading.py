"""A run's config from a file, a name or a mapping, with overrides."""

import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from petri.agents.spec import AgentSpec
from petri.files.configs import overridden, read_config
from petri.files.schema import fold_keys, validate
from petri.files.yaml import Source

from ..algorithms.registry import ignored_settings, settings_of
from ..config import BUILT_IN, NOTES, Config
from .folder import upgrade

ConfigLike = Config | Mapping[str, Any] | str | os.PathLike[str]


def load_config(config: ConfigLike, overrides: dict[str, Any] | None = None, *, trust: bool = False) -> Config:
    """Read a YAML file, a ready config or a mapping of the same keys, and warn of any key that has no effect.

    An override's key may be dotted: `league.past`. The settings of an algorithm that is named as `module:Class` are
    checked only with `trust`, since that runs its code.
    """
    overrides = fold_keys(overrides or {})
    if isinstance(config, Config | Mapping):
        given = config.model_dump(exclude_unset=True) if isinstance(config, Config) else fold_keys(config)
        return config_from(*overridden(given, Source("config"), overrides), overrides, trust=trust)
    return config_from(*read_config(os.fspath(config), overrides, "train"), overrides, trust=trust)


def config_from(data: dict[str, Any], source: Source, overrides: dict[str, Any], *, trust: bool) -> Config:
    """`load_config`, for keys that have been read and overridden."""
    loaded = validate(Config, _settled(data, overrides), source)
    if stored := Path(source.name).name == "config.yaml" and Path(source.name).with_name("run.json").is_file():
        loaded = upgrade(loaded, overrides)
    if AgentSpec.parse(loaded.algorithm).runs_code and not trust:
        return loaded
    settings = settings_of(loaded, source)
    for key, reason in _idle_keys(loaded, settings, overrides):
        if key in overrides or not stored:  # A run stores every key, whether or not anybody gave it.
            warnings.warn(f"{key} has no effect: {reason}", stacklevel=2)
    return loaded.model_copy(update={"settings": loaded.settings | settings.model_dump(mode="json")})


def _settled(data: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """An override of a setting replaces the config's, whether either is written inside `settings` or outside."""
    if isinstance(data.get("settings"), Mapping):
        data = data | {"settings": fold_keys(data["settings"])}
        for key, value in overrides.items():  # A part of a setting that has several leaves the others as they are.
            name, dot, _ = (short := key.removeprefix("settings.")).partition(".")
            if dot and name in data["settings"] and name not in Config.model_fields:
                data["settings"][name] = _joined(data["settings"][name], data.pop(name, {}))
                overridden(data["settings"], Source(""), {short: value})
        outside = {key for key in overrides if key not in Config.model_fields}
        inside = {key for key in fold_keys(data["settings"]) if {f"settings.{key}", "settings"} & overrides.keys()}
        data = {key: value for key, value in data.items() if key in Config.model_fields or key not in inside}
        data["settings"] = {
            key: value for key, value in fold_keys(data["settings"]).items() if key not in outside - inside
        }
    return data


def _joined(first: Any, second: Any) -> Any:
    if not (isinstance(first, Mapping) and isinstance(second, Mapping)):
        return second
    first = fold_keys(first)
    return first | {key: _joined(first.get(key), value) for key, value in fold_keys(second).items()}


def _idle_keys(config: Config, own: BaseModel, overrides: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The keys that were given, and that cannot change what is learnt."""
    settings = dict(own)
    for key in ignored_settings(config):
        if key not in NOTES:
            yield key, f"{config.algorithm} has no such setting"
    for key, is_idle, reason in (
        ("final_entropy_share", settings.get("entropy") == 0, "entropy is 0"),
        ("magnet_every", settings.get("magnet") == "uniform", "the magnet is uniform"),
    ):
        if is_idle and key in settings and settings[key] != type(own).model_fields[key].default:
            yield key, reason
    league, network = config.league, config.network
    reads_features = network.name in ("auto", "pointer") and config.games()[0].features is not None
    idle = [
        ("league", "self_play opponents past snapshot_every focus", config.algorithm == "psro", "psro has its own"),
        ("league", "opponents past snapshot_every focus", league.self_play == 1, "league.self_play is 1"),
        ("league", "snapshot_every", not league.past, "league.past is 0"),
        ("league", "focus", len(league.opponents) + league.past < 2, "there is only one opponent to draw"),
        ("value", "margin_scale", not config.value.margin_weight, "value.margin_weight is 0"),
        ("network", "width depth", network.is_imported and not network.central_critic, "yours takes network.options"),
        (
            "network",
            "options",
            network.name in ("auto", "pointer", "mlp", "extractor"),
            "they are for your own network",
        ),
        ("network", "observation", reads_features and not network.central_critic, "this network reads the features"),
    ]
    for name, keys, is_idle, reason in idle:
        section = getattr(config, name)
        for key in keys.split() if is_idle else ():
            # Switching an idle thing off, as in `past: 0`, misleads nobody.
            if getattr(section, key) and getattr(section, key) != type(section).model_fields[key].default:
                yield f"{name}.{key}", reason
    for key in overrides if config.algorithm in BUILT_IN and config.algorithm not in ("alphazero", "expert") else ():
        if key.partition(".")[0] == "search":
            yield key, f"{config.algorithm} trains without search, so it changes only how `+search:N` plays"
