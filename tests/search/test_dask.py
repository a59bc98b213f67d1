"""A real scheduler and two worker processes on loopback, which cannot import the tests."""

import json
import os
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import joblib
import psutil
import pytest
from distributed import Client
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import protocol
from protocol import InputError, ProtocolError, Results, SealedClassifier
from protocol.search import Workers, run_searches
from tests.search.estimators import Moody, recorded
from tests.search.samples import blobs, run, scores, search_of
from tests.search.test_workers import is_gone, one_fold, pids, varied_searches, wait_for


@dataclass
class Cluster:
    address: str
    workers: list[subprocess.Popen]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, started = tmp_path_factory.mktemp("cluster"), []
    shutil.copytree(Path(protocol.__file__).parent, folder / "protocol")

    def start(*arguments):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        started.append(
            subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *common],
                cwd=folder,
                env=os.environ | {"TMPDIR": str(folder), "PYTHONPATH": str(folder)},
                stderr=subprocess.DEVNULL,
            )
        )

    def address():
        try:
            return json.loads((folder / "scheduler.json").read_bytes())["address"]
        except (OSError, ValueError):
            return None

    try:
        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        scheduler = wait_for(address)
        # Without a nanny, nothing replaces a worker that a fit kills.
        for _ in range(2):
            start("worker", scheduler, "--no-nanny", "--nthreads", "1")
        with Client(scheduler, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield Cluster(scheduler, started[1:])
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_results_and_survives_deadly_fits(cluster, tmp_path, monkeypatch):
    searches = varied_searches(tmp_path, monkeypatch)
    deadly = one_fold(Moody(log=tmp_path / "log"), {"mood": ["crash", "fine"]})
    with Client(cluster.address), joblib.parallel_config(backend="dask"):
        *trials, crashed, fine = run(*searches, deadly)
    assert scores(trials) == scores(run(*searches))
    assert "killed its worker twice" in crashed.error and not fine.error
    assert [worker.poll() for worker in cluster.workers] == [None, None]
    assert os.getpid() not in pids(tmp_path / "log")
    assert wait_for(lambda: all(map(is_gone, pids(tmp_path / "log"))), 20)


def test_a_plan_with_a_class_beside_it_runs_on_a_scheduler(cluster, tmp_path):
    model = """
        from sklearn.tree import DecisionTreeClassifier

        class Mine(DecisionTreeClassifier):
            pass
        """
    plan = """
        [study]
        budget = 2
        seeds = 2
        permutations = 2
        baselines = ["knn"]
        [[datasets]]
        source = "wine"
        [models.mine]
        estimator = "mine:Mine"
        space = { max_depth = [1, 3] }
        """
    (tmp_path / "mine.py").write_text(textwrap.dedent(model), encoding="utf-8")
    (tmp_path / "plan.toml").write_text(textwrap.dedent(plan), encoding="utf-8")
    for out, where in [("far", ["--scheduler", cluster.address]), ("near", ["--jobs", "1"])]:
        command = [sys.executable, "-m", "protocol", "run", "plan.toml", "--out", out, *where]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
    far, near = Results.load(tmp_path / "far"), Results.load(tmp_path / "near")
    for table in ("predictions", "comparisons", "randomization"):
        assert getattr(far, table).equals(getattr(near, table))


def test_losing_a_worker_midway_changes_no_result(cluster, tmp_path):
    space = {"smoothing": [0.1, 1, 10, 100]}
    slow, killed = search_of(Moody("slow", tmp_path / "log"), space), []

    def kill_a_busy_worker(trials):
        if not killed:
            fitting = int(recorded(tmp_path / "log")[-1].split()[-1])
            above = {each.pid for each in psutil.Process(fitting).parents()}
            killed.extend(worker for worker in cluster.workers if worker.pid in above)
            killed[0].kill()

    with Workers(scheduler=cluster.address) as workers:
        (trials,) = run_searches([slow], workers, on_trials=kill_a_busy_worker)
    assert len(killed) == 1
    assert scores(trials) == scores(run(search_of(Moody(), space)))


def small_cluster(n_workers, threads=1):
    return Client(
        n_workers=n_workers,
        threads_per_worker=threads,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        set_as_default=False,
    )


@pytest.mark.parametrize("n_jobs", [None, -1])
def test_a_search_inside_cross_validation_ends(n_jobs):
    search = SealedClassifier(SVC(), {"C": [1, 10]}, n_jobs=n_jobs)
    expected = cross_val_score(search, *blobs(), cv=2)
    with small_cluster(1, threads=2) as client, joblib.parallel_config("dask", client=client):
        assert list(cross_val_score(search, *blobs(), cv=2, n_jobs=2)) == list(expected)


def test_a_cluster_of_one_thread_is_asked_to_grow_and_is_awaited_idly(tmp_path):
    search = search_of(Moody("slow", tmp_path / "log"), {"smoothing": list(range(1, 21))})
    with small_cluster(1) as client, pytest.raises(KeyboardInterrupt):
        began, busy = time.monotonic(), time.thread_time()

        def look(trials):
            if len(recorded(tmp_path / "log")) > 4:
                assert client.sync(client.scheduler.adaptive_target) > 1
                assert time.thread_time() - busy < (time.monotonic() - began) / 4
                raise KeyboardInterrupt

        with Workers(scheduler=client.scheduler.address) as workers:
            run_searches([search], workers, on_trials=look)
    assert all(map(is_gone, pids(tmp_path / "log")))


def test_a_cluster_without_workers_is_given_up(monkeypatch):
    monkeypatch.setattr("protocol.search.execution._dask._WORKERLESS_SECONDS", 0)
    with small_cluster(0) as client, pytest.raises(ProtocolError, match="no worker for 0 s"):
        run(search_of(Moody()), scheduler=client.scheduler.address)


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("protocol.search.execution._dask._CONNECT_SECONDS", 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with (
            pytest.raises(InputError, match="No Dask scheduler answers"),
            Workers(scheduler=address),
        ):
            pass
