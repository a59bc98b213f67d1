"""Studies of every kind give the reports and receipts that earlier releases gave for them."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from protocol.cli._app import build
from protocol.sealing import Folder
from protocol.sealing._events import Freeze

NET = Path(__file__).parent / "fixtures" / "net"

_TEST = "low high p bayes_factor bayes_factor_wide bayes_factor_narrow prob_better posterior_odds"
# All that corrected methods change in a new study; tests/analysis holds the new values.
CORRECTED = {
    # Groups with mixed labels are shuffled on two levels.
    "groups/randomization": "0/chance_p 0/chance_method 1/chance_method",
    "nested_groups/randomization": "0/chance_method 1/chance_method 2/chance_method",
    "split_with_threshold/randomization": "0/chance_p 0/chance_method 1/chance_p 1/chance_method",
    # Stretches of time are the units.
    "order": "scores/0/low scores/0/method scores/1/low scores/1/high scores/1/method",
    "order/comparisons/0": f"{_TEST} p_adjusted test why",
    "order/notes/1": "message",
    # Three seeds get Banerjee's bound, and the forecast counts them.
    "seeds": "scores/2/low notes/0/message",
    "seeds/comparisons/1": _TEST,
    "seeds/comparisons/3": f"{_TEST} p_adjusted verdict",
    "split_with_own_code/scores/1": "low high",
    "split_with_own_code/comparisons/0": f"{_TEST} p_adjusted",
    "split_with_own_code/comparisons/2": _TEST,
    # Probabilities near 0 and 1 get the note on log_loss.
    "holdout": "notes",
}


def unpack(folder, name="stored.tar.xz"):
    with tarfile.open(NET / name) as archive:
        archive.extractall(folder, filter="data")
    return folder


def reports(folder):
    found = {path.stem: json.loads(path.read_text("utf-8")) for path in folder.glob("*.json")}
    for report in found.values():
        del report["about"]["versions"]
    return found


def run(folder, script="studies.py"):
    for name in ("studies.py", "lab.py", script):
        shutil.copy(NET / name, folder)
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return reports(folder)


def differences(old, new, where=""):
    """A later release may add keys, and change nothing else."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "(missing)"), f"{where}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{where}/{place}")
    elif new != (pytest.approx(old, rel=1e-7, abs=1e-12) if isinstance(old, float) else old):
        yield f"{where}: {old!r:.600} is now {new!r:.600}"


def heads(folder):
    return {path: path.read_text() for path in folder.glob("runs/*/ledger-head.json")}


def chosen(study):
    cells = (cell for entry in Folder(study).ledger.find(Freeze) for cell in entry.frozen.cells)
    return [[cell.params, cell.thresholds] for cell in cells]


def test_new_studies_report_what_the_first_release_reported(tmp_path):
    expected = reports(unpack(tmp_path / "stored"))
    del expected["local_code"]["about"]["receipt"]  # a new study digests a file's syntax tree
    (tmp_path / "new").mkdir()
    assert len(expected) == 15
    for row in (row for report in expected.values() for row in report["scores"]):
        row["trials"] = row["trials"] or None  # what the record cannot count is unknown
    found = run(tmp_path / "new")
    # The last bit of `exp` depends on the processor, and these receipts hold draws or thresholds.
    for name in ("holdout", "nested", "thresholds", "split_with_threshold"):
        old, new = (chosen(tmp_path / side / "runs" / name) for side in ("stored", "new"))
        assert old and list(differences(old, new)) == []
        if old != new:
            del expected[name]["about"]["receipt"]
    changed = {line.partition(": ")[0] for line in differences(expected, found)}
    assert changed == {f"/{row}/{key}" for row, keys in CORRECTED.items() for key in keys.split()}


def test_stored_studies_replay_and_add_nothing_to_their_record(tmp_path):
    expected, before = reports(unpack(tmp_path)), heads(tmp_path)
    for path in tmp_path.glob("*.json"):
        path.unlink()
    found, told = run(tmp_path), set()
    for name, report in found.items():
        kept = [note for note in report["notes"] if note["code"] != "method-corrected"]
        told |= {name} if kept != report["notes"] else set()
        report["notes"] = kept
    assert list(differences(expected, found)) == []
    assert told == {row.partition("/")[0] for row in CORRECTED} - {"holdout"}
    assert heads(tmp_path) == before


def test_studies_of_the_second_format_replay_and_add_nothing_to_their_record(tmp_path):
    expected, before = reports(unpack(tmp_path, "stored-2.tar.xz")), heads(tmp_path)
    for path in tmp_path.glob("*.json"):
        path.unlink()
    assert len(expected) == 9
    assert list(differences(expected, run(tmp_path, "studies_2.py"))) == []
    assert heads(tmp_path) == before


@pytest.mark.parametrize("archive", ["stored.tar.xz", "stored-2.tar.xz"])
def test_stored_studies_verify(tmp_path, archive):
    for study in sorted(unpack(tmp_path, archive).glob("runs/*")):
        result = CliRunner().invoke(build(), ["verify", str(study)], catch_exceptions=False)
        assert result.stdout.endswith("\nVerified.\n"), result.output


@pytest.mark.parametrize("kind", ["nested", "submissions"])
def test_stored_models_are_fitted_again_to_the_same_predictions(tmp_path, kind):
    words = ["verify", str(unpack(tmp_path) / "runs" / kind), "--rerun", "--jobs", "1"]
    assert "Rerun: 0 of" in CliRunner().invoke(build(), words, catch_exceptions=False).stdout
