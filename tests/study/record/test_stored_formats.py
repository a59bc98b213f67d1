"""Studies that a release stored must open, whole, in every later one."""

import json
import shutil
from pathlib import Path

import pytest

from protocol import Results
from protocol._version import FORMAT_VERSION
from protocol.sealing import Folder
from protocol.sealing._events import Freeze
from protocol.study.plan._file import Plan
from protocol.study.record._verify import verify
from protocol.study.steps._order import Steps
from tests.fixtures.make import PASSPHRASE


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    source = Path(__file__).parents[2] / "fixtures" / f"format-{request.param}"
    return shutil.copytree(source, tmp_path / "stored")


def finish(folder, passphrase=None):
    return Steps.of(Plan.read(folder / "plan.toml"), folder / "study", passphrase).unseal()


@pytest.mark.parametrize("kind", ["holdout", "nested"])
def test_an_opened_study_verifies_reports_and_replays(stored, kind):
    folder = stored / kind
    expected = json.loads((folder / "report.json").read_text(encoding="utf-8"))
    assert verify(Folder(folder / "study")).problems == []
    for results in (Results.load(folder / "study"), finish(folder)):
        results.save(folder / "now.json")
        now = json.loads((folder / "now.json").read_text(encoding="utf-8"))
        assert (now["status"], now["family_size"]) == (expected["status"], expected["family_size"])
        for table in ("scores", "comparisons", "randomization"):
            for old, new in zip(expected[table], now[table], strict=True):
                assert old == {column: new[column] for column in old}
        assert len(results.predictions) and len(results.trials)


@pytest.mark.parametrize(("kind", "passphrase"), [("passphrase", PASSPHRASE), ("half-tuned", None)])
@pytest.mark.parametrize("with_source", [True, False])
def test_an_unfinished_study_can_be_finished(stored, kind, passphrase, with_source):
    if not with_source:
        (stored / "rows.csv").unlink()
    before = Folder(stored / kind / "study").ledger
    results = finish(stored / kind, passphrase)
    after = Folder(stored / kind / "study")
    assert (results.status, results.scores.status.tolist()) == ("confirmatory", ["ok", "ok"])
    assert results.scores.trials.tolist() == [3, 1]
    assert after.ledger.entries[: len(before.entries)] == before.entries
    assert len(after.ledger.find(Freeze)) == 1
    assert verify(after).problems == []


def test_a_stored_history_still_knows_its_data(stored, home):
    shutil.copy(stored / "history.sqlite", home)
    assert finish(stored / "half-tuned").earlier_openings == 1
