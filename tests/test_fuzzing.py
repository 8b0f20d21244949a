import itertools
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzzing import READERS, verdicts

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("reader", READERS)
def test_damaged_input_is_refused_in_words_or_is_safe(reader, tmp_path):
    assert set(itertools.islice(verdicts(reader, 0, tmp_path), 100)) == {"refused", "accepted"}


@pytest.mark.heavy
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_ten_thousand_malformed_inputs_under_caps_on_memory_and_time():
    command = [sys.executable, "-m", "tests.fuzzing", "10000", "1"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=3600)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["refused"] == 10_000


@pytest.mark.heavy
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize(("reader", "end"), [("sum(range(10**10))", "SIGPROF"), ("bytes(2**31)", "MemoryError")])
def test_the_caps_stop_a_reader_that_hangs_or_swells(reader, end):
    script = f"from tests import fuzzing; fuzzing.FILES['layout.yaml'] = lambda *_: {reader}; fuzzing.capped(1, 0)"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert end in (signal.Signals(-done.returncode).name if done.returncode < 0 else done.stderr)
