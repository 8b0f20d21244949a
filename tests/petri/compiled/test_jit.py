import os
import subprocess
import sys

KERNEL = """
from petri.compiled.jit import jit
from toy.middle import middle

@jit
def kernel(x):
    return middle(x)
"""
MIDDLE = """
from petri.compiled.jit import inline
from . import helper

@inline
def middle(x):
    return helper.helper(x)
"""
HELPER = """
from petri.compiled.jit import inline

@inline
def helper(x):
    return x + {}
"""
SCRIPT = """
from petri.compiled.jit import bind
from toy.kernel import kernel

compiled = bind(kernel)
print(compiled(10), len(compiled.stats.cache_hits))
"""


def test_the_cache_is_used_until_a_helper_two_imports_away_changes(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    for name, source in {"__init__": "", "kernel": KERNEL, "middle": MIDDLE, "helper": HELPER.format(1)}.items():
        (package / f"{name}.py").write_text(source)

    def run():
        """The result, the cache hits, and how often the process said that it was compiling."""
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", SCRIPT]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True)
        return *map(int, done.stdout.split()), done.stderr.count("compiling")

    assert run() == (11, 0, 1)
    assert run() == (11, 1, 0)
    (package / "helper.py").write_text(HELPER.format(2))
    assert run() == (12, 0, 1)
