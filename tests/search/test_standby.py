"""A study starts its workers once, and never keeps one that could hold stale code."""

import copy
import gc

from protocol.search import Standby
from protocol.search.execution._pools import Pool, WorkerPool
from tests.search.estimators import Moody
from tests.search.test_workers import is_gone, pids, wait_for
from tests.study.toys import study_of


def test_one_worker_serves_every_step_and_ends_with_the_opening(tmp_path):
    log = tmp_path / "log"
    study = study_of(tmp_path / "study", {"m": Moody(log=log)}, timeout=600)
    study.tune()
    copy.deepcopy(study._steps.standby)
    study.add("m", Moody(log=log, smoothing=1.0), preprocess=False)
    study.tune()
    study.freeze()
    study.unseal()
    (worker,) = pids(log)
    wait_for(lambda: is_gone(worker))


class Counted(WorkerPool):
    closed = 0

    def close(self):
        self.closed += 1


def test_workers_are_replaced_for_other_code_settings_or_surroundings(monkeypatch):
    standby = Standby()

    def is_replaced(new, code="code", change=lambda: None):
        standby.keep(kept := standby.exchange(Counted(2, None), "code"))
        change()
        return standby.exchange(new, code) is new and kept.closed == 1

    assert not is_replaced(Counted(2, None))
    assert is_replaced(Counted(2, None), "edited")
    assert is_replaced(Counted(3, None)) and is_replaced(Counted(2, 5)) and is_replaced(Pool())
    assert is_replaced(Counted(2, None), change=lambda: monkeypatch.setenv("DEVICE", "cpu"))


def test_workers_end_with_their_study():
    standby, pool = Standby(), Counted(2, None)
    standby.keep(pool)
    del standby
    gc.collect()
    assert pool.closed == 1
