import itertools
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzzing import READERS, verdicts


@pytest.mark.parametrize("reader", READERS)
def test_damaged_input_is_refused_in_words_or_is_safe(reader, tmp_path):
    assert set(itertools.islice(verdicts(reader, 0, tmp_path), 100)) == {"refused", "accepted"}


@pytest.mark.heavy
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_ten_thousand_malformed_inputs_under_caps_on_memory_and_time():
    command = [sys.executable, "-m", "tests.fuzzing", "10000", "1"]
    done = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True, timeout=3600)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["refused"] == 10_000
