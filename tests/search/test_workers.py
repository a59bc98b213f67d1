"""Worker processes: the same results, and no loss when one hangs, dies or is orphaned."""

import gc
import importlib.util
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import joblib
import pandas as pd
import psutil
import pytest
from joblib.parallel import ThreadingBackend
from sklearn.ensemble import RandomForestClassifier

from protocol import InputError
from protocol.search import Rows, Workers, parked, run_searches
from protocol.search.execution import _runner, _transport
from protocol.search.execution._transport import RowFiles
from tests.search.estimators import Guesser, Moody, recorded
from tests.search.samples import blobs, mixed_frame, run, scores, search_of

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def pids(log):
    return {int(line.split()[-1]) for line in recorded(log)}


def class_from_a_file(folder, monkeypatch):
    """Import a classifier from a file that no other process can import."""
    path = folder / "beside_the_plan.py"
    path.write_text(
        "from sklearn.naive_bayes import GaussianNB\n"
        "def squared(X): return X ** 2\n"
        "class Mine(GaussianNB):\n"
        "    def fit(self, X, y): return super().fit(squared(X), y)\n",
        encoding="utf-8",
    )
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, path.stem, module)
    spec.loader.exec_module(module)
    path.unlink()
    return module.Mine


def varied_searches(folder, monkeypatch):
    forest = {"n_estimators": [2, 4], "max_depth": [2, None]}
    return [
        search_of(RandomForestClassifier(), forest, data=mixed_frame(), seeds=[0, 1]),
        search_of(Guesser(), {"source": ["numpy", "python"]}, seeds=[0, 1]),
        search_of(Moody(), {"mood": ["scribble", "raise", "print", "fine"]}, preprocess=False),
        search_of(class_from_a_file(folder, monkeypatch)()),
    ]


def test_two_workers_give_the_results_of_one_and_leave_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    searches = varied_searches(tmp_path, monkeypatch)
    lock = threading.Lock()
    searches.append(
        search_of(Moody(), metric=lambda model, X, y: lock.locked() + model.score(X, y))
    )
    expected = scores(run(*searches))
    capfd.readouterr()
    with joblib.parallel_config(n_jobs=2):
        trials = run(*searches, search_of(Moody(log=tmp_path / "log")))
    assert scores(trials[:-3]) == expected
    assert capfd.readouterr().out == ""
    assert os.getpid() not in pids(tmp_path / "log")
    assert all(map(is_gone, pids(tmp_path / "log")))
    assert not list(tmp_path.glob("protocol-*"))


def test_a_backend_of_another_package_is_followed():
    class Counting(ThreadingBackend):
        calls = 0

        def start_call(self):
            Counting.calls += 1

    search = search_of(Guesser(), folds=2)
    with joblib.parallel_config(backend=Counting(), n_jobs=2):
        trials = run(search)
    assert Counting.calls and scores(trials) == scores(run(search))


def test_results_are_delivered_while_a_long_job_goes_on(monkeypatch):
    search, batches = search_of(Moody(), {"smoothing": [1, 2, 3]}), []
    expected = scores(run(search))
    monkeypatch.setattr(_runner, "SLICE_SECONDS", 0)
    with Workers() as workers:
        (trials,) = run_searches([search], workers, on_trials=batches.append)
    assert len(batches) == 9 and scores(trials) == expected


def one_fold(estimator, space=None):
    return search_of(estimator, space, folds=search_of(Moody()).folds[:1])


def test_a_fit_that_kills_its_worker_is_retried_once_and_the_rest_goes_on(tmp_path):
    always = one_fold(Moody(log=tmp_path / "log"), {"mood": ["fine", "crash", "print"]})
    once = one_fold(Moody("crash once", tmp_path / "once"))
    trials = run(always, once, isolate=True)
    assert [trial.error is None for trial in trials] == [True, False, True, True]
    assert "killed its worker twice (exit status 7)" in trials[1].error
    moods = sorted(line.split()[0] for line in recorded(tmp_path / "log"))
    assert moods == ["crash", "crash", "fine", "print"]


def test_a_timeout_stops_one_fit_and_not_the_run(tmp_path):
    search = one_fold(Moody(log=tmp_path / "log"), {"mood": ["fine", "hang", "print"]})
    shared = one_fold(RandomForestClassifier(), {"n_estimators": [2, 10**6]})
    first, hung, last, small, large = run(search, shared, timeout=2)
    assert "timeout of 2 s" in hung.error and not first.error and last.score == first.score
    assert len(recorded(tmp_path / "log")) == 3
    assert not small.error and "timeout" in large.error
    assert wait_for(lambda: all(map(is_gone, pids(tmp_path / "log"))), 30)


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_no_worker_outlives_the_command(name, tmp_path):
    if name == "SIGKILL" and sys.platform != "linux":
        pytest.skip("only Linux can end an orphan that holds the interpreter's lock")
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from tests.search.estimators import Moody\n"
        "from tests.search.samples import run, search_of\n"
        "run(search_of(Moody('hang', sys.argv[1])), isolate=True)"
    )
    command = subprocess.Popen(
        [sys.executable, "-c", script, tmp_path / "log"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.DEVNULL,
    )
    try:
        (worker,) = wait_for(lambda: pids(tmp_path / "log"))
        command.send_signal(getattr(signal, name))
        command.wait(60)
        assert wait_for(lambda: is_gone(worker), 30)
    finally:
        command.kill()


def test_rows_left_by_a_killed_run_are_removed_and_those_in_use_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    abandoned = tmp_path / "protocol-rows-left" / "0.rows"
    live = RowFiles()
    in_use = Path(live.path("key", [1, 2]))
    abandoned.parent.mkdir()
    abandoned.touch()
    RowFiles().close()
    assert in_use.exists() and not abandoned.parent.exists()
    live.close()


@pytest.mark.parametrize("as_frame", [False, True])
def test_parked_rows_give_the_same_scores_and_their_file_goes_with_them(as_frame, monkeypatch):
    monkeypatch.setattr(_transport, "_LARGE_CELLS", 100)
    X, y = blobs()
    kept = (
        Rows("X", pd.DataFrame(X).add_prefix("x"), ("numeric",) * 6) if as_frame else Rows("X", X)
    )
    rows = parked(kept)
    file = Path(rows.path)
    for preprocess in (False, True):
        here, there = (
            search_of(Moody("scribble"), data=(each, y), preprocess=preprocess)
            for each in (kept, rows)
        )
        assert scores(run(there, isolate=as_frame and preprocess)) == scores(run(here))
    del rows, there
    gc.collect()
    assert not file.exists()


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_a_senseless_number_of_jobs_is_refused(n_jobs):
    with pytest.raises(InputError, match="number of jobs"):
        Workers(n_jobs)
