import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets

from protocol import InputError, read_dataset
from protocol.data import catalog, describe, is_file_source, source_name
from protocol.data.readers import _catalog

FOLDER = Path(__file__).parents[2] / "datasets"

# Rows, features, categorical features, classes and missing cells, as the donors describe them.
# The mlbench copy of vowel has nine of the ten features.
PUBLISHED = {
    "breast-w": (699, 9, 0, 2, 16),
    "credit-g": (1000, 20, 13, 2, 0),
    "digits": (1797, 64, 0, 10, 0),
    "dna": (3186, 180, 0, 3, 0),
    "glass": (214, 9, 0, 6, 0),
    "ionosphere": (351, 34, 0, 2, 0),
    "iris": (150, 4, 0, 3, 0),
    "satimage": (6435, 36, 0, 6, 0),
    "segment": (2310, 19, 0, 7, 0),
    "sonar": (208, 60, 0, 2, 0),
    "soybean": (683, 35, 35, 19, 2337),
    "spambase": (4601, 57, 0, 2, 0),
    "vehicle": (846, 18, 0, 4, 0),
    "vote": (435, 16, 16, 2, 392),
    "vowel": (990, 9, 0, 11, 0),
    "wdbc": (569, 30, 0, 2, 0),
    "wine": (178, 13, 0, 3, 0),
    "zoo": (101, 16, 0, 7, 0),
}


@pytest.mark.parametrize("entry", catalog(), ids=lambda entry: entry["name"])
def test_a_bundled_dataset_is_as_published_and_as_catalogued(entry):
    dataset = read_dataset(entry["name"])
    about = describe(dataset)
    categorical = sum(column["kind"] == "categorical" for column in about["columns"])
    missing = sum(column["missing"] for column in about["columns"])
    found = (*dataset.X.shape, categorical, len(about["classes"]), missing)
    assert found == PUBLISHED[entry["name"]]
    assert (entry["rows"], entry["features"], entry["classes"]) == (*found[:2], found[3])
    data = (FOLDER / entry["file"]).read_bytes()
    assert (len(data), hashlib.sha256(data).hexdigest()) == (entry["size"], entry["sha256"])
    assert entry["donors"] in dataset._citation
    assert entry["source"] and entry["licence"]


def test_all_eighteen_take_under_three_megabytes():
    assert [entry["name"] for entry in catalog()] == list(PUBLISHED)
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 3_000_000


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("iris", datasets.load_iris),
        ("wine", datasets.load_wine),
        ("wdbc", datasets.load_breast_cancer),
        ("digits", datasets.load_digits),
    ],
)
def test_values_equal_those_of_scikit_learn(name, load):
    dataset, bunch = read_dataset(name), load()
    np.testing.assert_array_equal(dataset.X, bunch.data)
    assert dataset.y.tolist() == bunch.target_names[bunch.target].tolist()


def test_vowel_is_grouped_by_speaker():
    vowel = read_dataset("vowel")
    assert np.unique(vowel.groups, return_counts=True)[1].tolist() == [66] * 15
    assert "speaker" not in vowel.X


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match='Did you mean "sonar"'):
        read_dataset("sonr")


def test_a_changed_file_is_refused(tmp_path, monkeypatch):
    shutil.copy(FOLDER / "catalog.json", tmp_path)
    shutil.copy(FOLDER / "wine.csv.gz", tmp_path / "iris.csv.gz")
    monkeypatch.setattr(_catalog, "_folder", lambda: tmp_path)
    with pytest.raises(InputError, match="has been changed"):
        read_dataset("iris")


def test_an_installed_package_finds_its_own_copy_beside_another_datasets_package(
    tmp_path, monkeypatch
):
    shutil.copytree(FOLDER, tmp_path / "protocol" / "_datasets")
    (tmp_path / "datasets").mkdir()
    monkeypatch.setattr(_catalog, "__file__", str(tmp_path / "protocol/data/readers/_catalog.py"))
    assert _catalog.bundled("iris").path.parent.name == "_datasets"
    shutil.copytree(FOLDER, tmp_path / "datasets", dirs_exist_ok=True)
    assert _catalog.bundled("iris").path.parent.name == "datasets"


@pytest.mark.parametrize(
    ("source", "name", "is_file"),
    [
        ("sonar", "sonar", False),
        (Path("sonar"), "sonar", True),
        ("data/anneal.orig.arff.gz", "anneal.orig", True),
        ("openml:61", "openml-61", False),
    ],
)
def test_a_source_is_named_without_reading_it(source, name, is_file):
    assert (source_name(source), is_file_source(source)) == (name, is_file)


def test_reading_needs_no_scikit_learn():
    code = "import protocol, sys; protocol.read_dataset('iris'); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
