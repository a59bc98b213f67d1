"""Worker processes: the same results, and no loss when one hangs, dies or is orphaned."""

import gc
import importlib.util
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
from joblib.parallel import LokyBackend, ThreadingBackend
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from protocol import InputError, SealedClassifier
from protocol.search import Rows, Workers, is_passing, parked, run_searches
from protocol.search.execution import _row_files, _runner
from protocol.search.execution._row_files import RowFiles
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


SQUARING = """
from sklearn.naive_bayes import GaussianNB
def squared(X): return X ** 2
class Mine(GaussianNB):
    def fit(self, X, y): return super().fit(squared(X), y)
"""
POOLED = """
import multiprocessing, pickle
from sklearn.naive_bayes import GaussianNB
power = None
def start(value): global power; power = value
def raised(row): return row ** power
class Mine(GaussianNB):
    def fit(self, X, y):
        with multiprocessing.Pool(1, start, [3]) as pool:
            X = pool.map(raised, X)
        assert type(pickle.loads(pickle.dumps(self))) is Mine
        return super().fit(X, y)
"""


def class_from_a_file(folder, monkeypatch, source=SQUARING):
    """Import a classifier from a file that no other process can import."""
    path = folder / "beside_the_plan.py"
    path.write_text(source, encoding="utf-8")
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
    calls, call = [], joblib.Parallel.__call__
    monkeypatch.setattr(joblib.Parallel, "__call__", lambda *a: calls.append(a[0]) or call(*a))
    with joblib.parallel_config(n_jobs=2):
        trials = run(*searches, search_of(Moody(log=tmp_path / "log")))
    assert calls[0].n_jobs == 2
    assert scores(trials[:-3]) == expected
    assert capfd.readouterr().out == ""
    assert os.getpid() not in pids(tmp_path / "log")
    assert all(map(is_gone, pids(tmp_path / "log")))
    assert not list(tmp_path.glob("protocol-*"))


def test_a_backend_that_returns_only_lists_is_followed_in_short_rounds(tmp_path):
    class Listing(ThreadingBackend):
        supports_return_generator = False
        calls = 0

        def start_call(self):
            Listing.calls += 1

    search = search_of(Moody(log=tmp_path / "log"), folds=20)
    with joblib.parallel_config(backend=Listing(), n_jobs=2):
        trials = run(search)
    assert Listing.calls == 2 and len(pids(tmp_path / "log")) <= 2
    assert scores(trials) == scores(run(search))


def test_a_backend_of_processes_starts_python_once_for_each_slot(tmp_path):
    class Theirs(LokyBackend):
        pass

    search = search_of(Moody(log=tmp_path / "log"), {"smoothing": [1, 2]}, folds=20)
    with joblib.parallel_config(backend=Theirs(), n_jobs=2), Workers() as workers:
        trials, again = (run_searches([search], workers)[0] for _ in range(2))
    fitted_in = pids(tmp_path / "log")
    assert len(fitted_in) <= 2 and os.getpid() not in fitted_in
    assert scores(trials) == scores(again) == scores(run(search))


def test_joblib_keeps_its_own_way_to_start_processes():
    assert type(multiprocessing.get_context("loky")).__module__.startswith("joblib.")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a pool has to import the file")
def test_a_local_model_may_use_a_pool_of_processes_and_pickle_itself(tmp_path, monkeypatch):
    search = search_of(class_from_a_file(tmp_path, monkeypatch, POOLED)(), preprocess=False)
    trials = run(search, isolate=True)
    X, y = blobs()
    expected = [
        GaussianNB().fit(X[train] ** 3, y[train]).score(X[valid], y[valid])
        for train, valid in search.folds
    ]
    assert [trial.score for trial in trials] == expected


def test_a_model_may_import_more_of_its_own_package_while_it_fits(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "__init__.py").write_text("", encoding="utf-8")
    (tmp_path / "lab" / "late.py").write_text("from lab.early import POWER", encoding="utf-8")
    source = SQUARING.replace("return X ** 2", "import lab.late; return X ** lab.late.POWER")
    (tmp_path / "lab" / "early.py").write_text(f"{source}POWER = 2", encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        search = search_of(importlib.import_module("lab.early").Mine())
        trials = run(search, isolate=True)
        assert not trials[0].error and scores(trials) == scores(run(search))
    finally:
        for name in ("lab", "lab.early", "lab.late"):
            sys.modules.pop(name, None)


def test_a_timeout_for_a_model_that_cannot_be_pickled_is_refused():
    class Locked(GaussianNB):
        lock = threading.Lock()

    with pytest.raises(InputError, match="cannot be sent to a worker, as a timeout"):
        run(search_of(Locked()), timeout=5)


@pytest.mark.parametrize(
    ("booster", "threads"),
    [(LGBMClassifier, {"n_jobs": -1, "num_threads": 4}), (XGBClassifier, {"n_jobs": 4})],
)
def test_a_booster_is_fitted_on_one_thread_and_handed_back_as_it_came(booster, threads):
    used = []

    class Spy(booster):
        def fit(self, X, y):
            used.extend(self.get_params()[key] for key in threads)
            return super().fit(X, y)

    X, y = blobs()
    pipeline = make_pipeline(StandardScaler(), Spy(n_estimators=2, **threads))
    search = SealedClassifier(pipeline, {"spy__max_depth": [1, 2]}).fit(X, (y == "yes").astype(int))
    assert set(used) == {1}
    assert search.best_estimator_[-1].get_params().items() >= threads.items()


def test_lack_of_memory_is_a_passing_failure_and_a_mistake_is_not():
    class Greedy(Moody):
        def fit(self, X, y):
            return np.empty(2**60, np.uint8)

    greedy, wrong = run(one_fold(Greedy()), one_fold(Moody("raise")))
    assert is_passing(greedy.error) and not is_passing(wrong.error)


@pytest.mark.parametrize(
    "error",
    [
        "RuntimeError: DefaultCPUAllocator: can't allocate memory",
        "OutOfMemoryError: CUDA out of memory.",
        "XGBoostError: std::bad_alloc",
        "OSError: [Errno 12] Cannot allocate memory",
    ],
)
def test_a_library_s_own_word_for_lack_of_memory_is_a_passing_failure(error):
    assert is_passing(error)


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
    assert "killed its worker twice (exit status 7)" in trials[1].error and is_passing(
        trials[1].error
    )
    moods = sorted(line.split()[0] for line in recorded(tmp_path / "log"))
    assert moods == ["crash", "crash", "fine", "print"]


def test_a_timeout_stops_one_fit_and_not_the_run(tmp_path):
    search = one_fold(Moody(log=tmp_path / "log"), {"mood": ["fine", "hang", "print"]})
    shared = one_fold(RandomForestClassifier(), {"n_estimators": [2, 10**6]})
    first, hung, last, small, large = run(search, shared, timeout=2)
    assert "timeout of 2 s" in hung.error and not first.error and last.score == first.score
    assert len(recorded(tmp_path / "log")) == 3 and is_passing(hung.error)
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
    in_use = Path(live.path("key", Rows("key", [1, 2])))
    abandoned.parent.mkdir()
    abandoned.touch()
    RowFiles().close()
    assert in_use.exists() and not abandoned.parent.exists()
    live.close()


@pytest.mark.parametrize("as_frame", [False, True])
def test_parked_rows_give_the_same_scores_and_their_file_goes_with_them(as_frame, monkeypatch):
    monkeypatch.setattr(_row_files, "_LARGE_CELLS", 100)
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
