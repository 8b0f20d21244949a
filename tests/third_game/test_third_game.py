"""A game from another package gets every front end, search and PPO through one entry point."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pettingzoo

HERE = Path(__file__).parent
ROOT = HERE.parent.parent


def test_a_game_registered_from_outside_gets_everything(tmp_path):
    (block,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "adding-a-game.md").read_text("utf-8"), re.DOTALL)
    project = tomllib.loads(block)["project"]
    ((group, points),) = project["entry-points"].items()
    installed = tmp_path / "last_stone-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in points.items()))
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp=temp", HERE / "tour.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(HERE)])},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ("52 passed" if hasattr(pettingzoo, "make") else "51 passed") in ran.stdout
