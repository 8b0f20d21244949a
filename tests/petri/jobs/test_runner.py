"""The runner: what it skips, refuses and adds, and what a signal does to it."""

import errno
import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

import petri
from petri.files import storage
from petri.files.schema import Model
from petri.files.storage import claim_folder, claim_output
from petri.jobs.pool import Job
from petri.jobs.record import Record
from petri.jobs.runner import start_runner
from petri.jobs.stopping import stop_requests
from tests.clusters import ROOT

PROGRAM = """
import sys
from pathlib import Path
from petri.jobs import pool, runner
from tests import clusters

pool.SECONDS_TO_SAVE = float(sys.argv[2])
with runner.start_runner(2) as started:
    started.run([pool.Job(name, getattr(clusters, sys.argv[1]), folder=Path(name)) for name in "abc"], "jobs")
"""


class Number(Model):
    value: int


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counting(value, calls, **about):
    record = Record(Path(f"{value}.json"), Number, **{"setup": "one"} | about)
    return Job(str(value), lambda: calls.append(value) or Number(value=value), record=record, here=True)


def run(jobs, **options):
    with start_runner(1, quiet=True) as runner:
        return runner.run(jobs, "jobs", **options)


def test_jobs_follow_from_stored_and_new_results_alike():
    def then(job, result):
        return [counting(result.value + 1, calls)] if result.value % 10 < 2 else []

    calls = []
    found = run([counting(0, calls), counting(10, calls)], then=then)
    assert calls == [0, 1, 2, 10, 11, 12]
    Path("1.json").unlink()
    assert run([counting(0, calls), counting(10, calls)], then=then) == found
    assert calls[6:] == [1]


@pytest.mark.parametrize("change", [{"setup": "two"}, {"fingerprints": {"rival": "new"}}])
def test_a_result_of_other_work_is_refused_before_any_job_or_else_made_again(change):
    calls, about = [], {"fingerprints": {"rival": "old"}}
    run([counting(1, calls, **about)])
    with pytest.raises(petri.InvalidInputError, match=r"1\.json was made"):
        run([counting(0, calls), counting(1, calls, **about | change)])
    assert calls == [1]
    for _ in range(2):
        run([counting(1, calls, **about | change, other_setup=None)])
    assert calls == [1, 1]


def test_a_result_of_version_1_has_no_fingerprints_to_compare():
    Path("1.json").write_text(json.dumps({"version": 1, "setup": "one", "value": 7}))
    assert run([counting(1, [], fingerprints={"rival": "any"})]) == {"1": Number(value=7)}


def test_a_failure_is_raised_after_the_other_jobs():
    with start_runner(1, quiet=True) as runner:
        found = runner.run([Job("quits", sys.exit), Job("sound", partial(divmod, 7, 2))], "jobs")
        with pytest.raises(petri.PetriError, match=r"1 of the jobs failed.*quits: SystemExit"):
            runner.check()
    assert found["sound"] == (3, 1)


def stopped(work, seconds, *signals):
    """The status of a program that got these signals once two of its three jobs were under way."""
    words, variables = [sys.executable, "-c", PROGRAM, work, str(seconds)], os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(words, env=variables, start_new_session=True, stderr=subprocess.PIPE) as program:
        try:
            while len(list(Path().glob("*/begun"))) < 2:
                assert program.poll() is None
                time.sleep(0.02)
            for send, number in signals:
                send(program.pid, number)
                time.sleep(0.2)
            program.communicate(timeout=50)  # The workers hold the pipe too, so they have ended.
        finally:
            program.kill()
    return program.returncode


@pytest.mark.parametrize(
    "signals",
    [[(os.kill, signal.SIGTERM)], [(os.killpg, signal.SIGTERM)] * 2, [(os.killpg, signal.SIGINT)]],
    ids=["parent", "all twice", "ctrl-c"],
)
def test_a_signal_lets_the_running_jobs_save_and_begins_no_other(signals):
    assert stopped("save_slowly", 600, *signals) != 0
    assert sorted(map(str, Path().glob("*/*"))) == ["a/begun", "a/saved", "b/begun", "b/saved"]


@pytest.mark.parametrize(("seconds", "signals"), [(0.5, [signal.SIGTERM]), (600, [signal.SIGINT] * 2)])
def test_a_job_that_never_stops_is_ended_in_time_or_by_another_ctrl_c(seconds, signals):
    assert stopped("hang", seconds, *((os.kill, number) for number in signals)) != 0


def test_only_a_second_ctrl_c_interrupts_a_loop_that_was_asked_to_stop():
    with stop_requests() as stop:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGTERM):
            signal.raise_signal(number)
        assert stop.is_set()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_signal_may_come_at_any_point_of_the_handling_of_another():
    """A worker gets Ctrl-C from the terminal, and SIGTERM from its parent a moment later."""
    program = """
import itertools, signal, sys
from petri.jobs.stopping import stop_requests

for point in range(200):
    events = itertools.count()
    with stop_requests() as stop:
        handler = signal.getsignal(signal.SIGINT)
        sys.setprofile(lambda *_: next(events) == point and signal.raise_signal(signal.SIGTERM))
        handler()
        sys.setprofile(None)
        assert stop.is_set()
assert next(events) <= point, "the handler has more points"
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=50)


@pytest.fixture(params=[errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def _no_locks(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(storage, "_LEASE_SECONDS", 0.6)


@pytest.mark.usefixtures("_no_locks")
def test_without_locks_a_lease_keeps_others_out_and_that_of_a_dead_machine_runs_out():
    with claim_folder(Path("run"), new=True):
        lease = Path("run/.lock.lease").read_text()
        with pytest.raises(petri.PetriError, match="another process"), claim_folder(Path("run"), new=False):
            pass
    with claim_output(Path("file")):
        pass
    assert not list(Path().iterdir())
    storage.write_atomically(Path("run/.lock.lease"), lease.replace(os.uname().nodename, "elsewhere").encode())
    with claim_folder(Path("run"), new=True):
        assert "elsewhere" not in Path("run/.lock.lease").read_text()


@pytest.mark.parametrize("start", ["x" * 250, "\N{MICROBE}" * 62])
def test_long_names_that_begin_alike_are_claimed_apart(start):
    with claim_output(Path(start + "a")), claim_output(Path(start + "b")):
        storage.write_atomically(Path(start + "a"), b"")
    assert [path.name for path in Path().iterdir()] == [start + "a"]
