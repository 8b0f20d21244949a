"""One run on two processes, which talk over loopback only."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from petri import InvalidInputError
from petri.files.storage import write_yaml
from petri.files.yaml import read_yaml
from petri_training import checkpoint, resume, train
from petri_training.algorithms.peers import WorkerError
from tests.clusters import free_port
from tests.training.runs import ROLLOUT, last, metrics, settings, timeless, weights

TWO = settings(workers=2, steps=8 * ROLLOUT, evaluation={"every": 4 * ROLLOUT}, network={"per_seat": True})


def others():
    return [child for child in psutil.Process().children() if any("run.workers" in word for word in child.cmdline())]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The folder, and the addresses of all the connections that its workers held."""
    addresses = set()

    def look(*_):
        addresses.update(each.laddr.ip for process in others() for each in process.net_connections())

    return train(TWO, tmp_path_factory.mktemp("two"), callbacks=[look], show_progress=False).folder, addresses


def test_workers_play_their_own_games_and_share_their_weights(unbroken):
    folder, addresses = unbroken
    arrays = checkpoint.read(last(folder))[1]
    first, second = (checkpoint.section(arrays, name) for name in ("state", "state1"))
    assert [int(row["steps"]) for row in metrics(folder)] == [ROLLOUT * count for count in (2, 4, 6, 8)]
    assert not {*first["collector.games.0.seeds"]} & {*second["collector.games.0.seeds"]}
    assert all(
        it.tobytes() == second[name].tobytes() for name, it in first.items() if name.startswith(("policy", "opt"))
    )
    assert addresses and addresses <= {"127.0.0.1", "::1"}
    assert not others()


def test_a_dead_worker_ends_the_run_which_resumes_to_the_same_weights(unbroken, tmp_path):
    def kill(_, steps):
        if steps == 6 * ROLLOUT:
            os.kill(others()[0].pid, signal.SIGKILL)

    with pytest.raises(WorkerError, match=r"died.*--resume"):
        train(TWO, tmp_path, callbacks=[kill], show_progress=False)
    assert checkpoint.read(last(tmp_path))[0].steps == 4 * ROLLOUT
    config = read_yaml(tmp_path / "config.yaml")[0]
    write_yaml(tmp_path / "config.yaml", config | {"workers": 3})
    with pytest.raises(InvalidInputError, match="saved by 2 workers"):
        resume(tmp_path)
    write_yaml(tmp_path / "config.yaml", config)
    resume(tmp_path, show_progress=False)
    assert (weights(tmp_path), timeless(tmp_path)) == (weights(unbroken[0]), timeless(unbroken[0]))


def test_an_algorithm_must_allow_workers(tmp_path):
    with pytest.raises(InvalidInputError, match="nfsp trains on one process"):
        train({"game": "fungal", "algorithm": "nfsp", "workers": 2}, tmp_path)


@pytest.mark.heavy
def test_torchrun_trains_the_same_weights(unbroken, tmp_path):
    write_yaml(tmp_path / "two.yaml", TWO)
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()}"
    words = [sys.executable, *launch.split(), *["-m", "petri", "train", "two.yaml"]]
    ran = subprocess.run(
        words, cwd=tmp_path, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stdout.count("Trained for")) == (0, 1), ran.stderr
    assert weights(tmp_path / "runs" / "two") == weights(unbroken[0])
