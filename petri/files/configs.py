"""Find a config, in a file or among the ready ones, and apply `key=value` overrides."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from petri.errors import InvalidInputError, unknown
from petri.files.schema import fold_keys
from petri.files.yaml import Source, read_yaml

Kind = Literal["train", "sweep", "study", "tournament"]


def ready_configs(kind: Kind) -> dict[str, Path]:
    folder = Path(str(files("petri_configs"))) / kind
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def read_config(config: str | Path, overrides: dict[str, Any], kind: Kind) -> tuple[dict[str, Any], Source]:
    """A `variant` that names a file beside the config is made to point there."""
    ready, name = ready_configs(kind), str(config).lower()
    if name in ready and not os.path.isfile(config):
        path = ready[name]
    elif os.path.exists(config) or Path(config).suffix:
        path = Path(config)
    else:
        raise InvalidInputError(f"{unknown('config', str(config), ready)}; or give the path of a YAML file")
    data, source = read_yaml(path)
    data = fold_keys(data)
    if isinstance(data.get("variant"), str) and os.path.isfile(path.parent / data["variant"]):
        data["variant"] = str(path.parent / data["variant"])
    return overridden(data, source, overrides)


def overridden(data: dict[str, Any], source: Source, overrides: dict[str, Any]) -> tuple[dict[str, Any], Source]:
    """A key may be dotted, to reach into a section. `data` is changed, but not the sections that it held."""
    for key, value in overrides.items():
        *sections, last = key.split(".")
        section = data
        for part in sections:
            if not isinstance(section.get(part), dict | None):
                raise InvalidInputError(f"cannot set {key}: {part} is not a section")
            section[part] = fold_keys(section.get(part) or {})
            section = section[part]
        section[last] = value
        source = source.without((*sections, last))
    return data, source
