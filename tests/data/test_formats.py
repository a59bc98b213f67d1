"""The formats in which benchmarks are published, each written by its own library or by hand."""

import gzip
import io
import json
import pickle
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVC

from protocol import InputError, read_dataset
from tests.data.helpers import CLEAN, CONTENT, HEADER, ROWS, content, lines, notes

FRAME = pd.DataFrame(CONTENT)
X = np.array([[0, 1.5, 0], [2, 0, 0], [0, 0, 3], [4, 5, 0], [0, 0, 0]])
Y = np.array([1, -1, 1, -1, 1])


def saved(write, *args, **options):
    stream = io.BytesIO()
    write(stream, *args, **options)
    return stream.getvalue()


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def libsvm(features, labels, **options):
    return saved(lambda stream: dump_svmlight_file(features, labels, stream, **options))


KEEL = """@relation visits
@attribute age integer [29, 62]
@attribute diagnosis{sick, well}
@attribute income real[-4.5,873000.25]
@attribute city {Zürich, Paris, New York}
@attribute code real
@inputs age, income, city
@outputs diagnosis
@data
""" + lines([[age or "<null>", label, *rest, 1] for age, *rest, label in ROWS], ", ")
TABLES = {
    "keel.dat": KEEL,
    "orange.tab": lines([HEADER, "ccdd", ["", "", "", "class"], *ROWS], "\t"),
    "levels.tab": lines(
        [HEADER, ["continuous", "", "", "sick well"], ["", "", "", "class"], *ROWS], "\t"
    ),
    "orange.csv": lines([HEADER, ["c", "c", "discrete", "d"], ["", "", "", "class"], *ROWS]),
    "prefixes.tab": lines([["C#age", "income", "D#city", "cD#diagnosis"], *ROWS], "\t"),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "lines.json.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "stata.dta": saved(FRAME.to_stata, version=118),
    "labelled.dta": saved(FRAME.astype({"diagnosis": "category"}).to_stata, write_index=False),
    "table.csv.zip": zipped({"a/table.csv": CLEAN, "__MACOSX/._table.csv": "x", "README": "x"}),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_what_its_csv_gives(read, name):
    dataset = read(TABLES[name], name)
    assert (content(dataset), dataset.name) == (CONTENT, name.split(".")[0])


def test_orange_says_which_column_is_the_class_and_which_are_no_features(read):
    rows = [["p", 1, "ann", 0.5], ["q", 2, "bo", "~"], ["p", 1, "ann"], ["q", 3, "cy", 2]]
    text = lines([["y", "code", "who", "x"], "ddsc", ["class", "", "meta"], *rows], "\t")
    dataset = read(text, "a.tab", groups="who")
    expected = {"code": ["1", "2", "1", "3"], "x": [0.5, None, None, 2], "y": list("pqpq")}
    assert (content(dataset), dataset.groups.tolist()) == (expected, ["ann", "bo", "ann", "cy"])
    assert list(read(text, "a.tab").X) == ["code", "x"]


def test_rows_of_letters_are_no_header_of_orange(read):
    assert len(read(lines([["a", "b", "y"], "cdc", "cmm", "dmc", "ccm"]), header=True).y) == 4


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_stays_sparse(read, zero_based):
    dataset = read(libsvm(X, Y, zero_based=zero_based, comment="five rows"), "toy")
    assert sparse.issparse(dataset.X)
    assert (dataset.X.toarray().tolist(), dataset.y.tolist()) == (X.tolist(), Y.tolist())
    SVC().fit(dataset.X, dataset.y)  # which takes only 32-bit indices


@pytest.mark.parametrize("zero_based", [False, True])
def test_a_libsvm_test_file_may_lack_the_first_and_last_columns(read, write, zero_based):
    rows = np.array([[0, 7.0, 0], [0, 8, 0]])
    test = write(libsvm(rows, [1, -1], zero_based=zero_based), "toy.t")
    dataset = read(libsvm(X, Y, zero_based=zero_based), "toy", test=test)
    assert dataset.test[0].toarray().tolist() == rows.tolist()


@pytest.mark.parametrize(
    "data",
    [
        saved(savemat, {"X": X, "Y": Y[:, None]}),
        saved(savemat, {"fea": X.T, "gnd": Y, "k": 2}, do_compression=True),
        saved(savemat, {"set": {"data": sparse.csc_array(X), "labels": Y}}),
        saved(np.savez, X, Y),
        saved(np.savez_compressed, y=Y, X=X.reshape(5, 3, 1), who=np.arange(5)),
    ],
    ids=["mat", "transposed", "sparse in a struct", "npz", "images"],
)
def test_arrays_give_their_matrix_and_labels(read, data):
    is_unnamed = b"arr_1" in data
    dataset = read(data, "arrays", **{"target": "arr_1"} if is_unnamed else {})
    features = dataset.X.toarray() if sparse.issparse(dataset.X) else dataset.X.to_numpy()
    assert (features.tolist(), dataset.y.tolist()) == (X.tolist(), Y.tolist())


def test_arrays_named_for_a_split_keep_it(read):
    data = saved(np.savez, x_train=X, y_train=Y, x_test=X[:2] + 1, y_test=Y[:2])
    dataset = read(data, "a.npz")
    assert (dataset.test[0].to_numpy() - 1).tolist() == X[:2].tolist()
    assert "arrays-read" in notes(dataset)


def test_one_of_several_matrices_is_chosen_by_name(read):
    data = saved(savemat, {"raw": X, "scaled": X / 5, "y": np.array(list("abaab"), dtype=object)})
    with pytest.raises(InputError, match=r"raw \(5, 3\), scaled.*`sheet`"):
        read(data, "a.mat")
    assert read(data, "a.mat", sheet="scaled").X.to_numpy().max() == 1


class Trap:
    def __reduce__(self):
        return pytest.fail, ("A pickle was loaded.",)


def tar():
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return stream.getvalue()


def outside():
    matrix = sparse.csc_array(X)
    matrix.indices[-1] = 10**9
    return matrix


SERIES = "".join(f"{k}.0,{3 * k}.0:{k % 2}\n" for k in range(20))
REFUSED = {
    "objects.npz": (saved(np.savez, X=X, y=np.array([Trap()] * 5)), "pickle"),
    "frame.dat": (pickle.dumps(Trap()), "pickle"),
    "matrix.npz": (saved(sparse.save_npz, sparse.csr_array(X)), "without labels"),
    "short.npz": (saved(np.savez, X=X, y=Y[:4]), "no vector of labels"),
    "one.dat": (saved(np.save, X), "single NumPy array"),
    "new.mat": (b"MATLAB 7.3 MAT-file" + bytes(200), "-v7"),
    "cut.mat": (saved(savemat, {"X": X, "y": Y})[:-30], "cut off"),
    "cut.dta": (TABLES["stata.dta"][:400], "cut off"),
    "cut.jsonl": (TABLES["lines.jsonl"][:-9], "line 6.*cut off"),
    "columns.json": (json.dumps(CONTENT), "this is JSON"),
    "labels.txt": ("1,2 1:0.5 2:1\n0 1:1\n", "one label"),
    "frame.feather": (saved(FRAME.to_feather), "Feather"),
    "a.tar.gz": (tar(), "tar"),
    "toy.ts": ("# Made up\n@problemName Toy\n@data\n" + SERIES, "aeon"),
    "toy.txt": ("@univariate true\n@data\n" + SERIES, "other than ARFF"),
    "toy.mm": ("%%MatrixMarket matrix coordinate\n2 2 2\n1 1 1\n2 2 0\n", "Matrix Market"),
    "toy.train": ("__label__a one two\n__label__b two one\n" * 9, "fastText"),
    "fields.txt": ("1 0:3:1 1:7:1\n0 0:2:1 1:5:1\n" * 9, "name:value"),
    "counted.txt": ("18 3 2\n" + "1 0:3 2:1\n0 1:2 2:5\n" * 9, "name:value"),
    "arrays.txt": ("[1, 2, 0]\n[2, 1, 1]\n" * 9, "JSON"),
    "cloud.txt": ("ply\nformat ascii 1.0\nend_header\n" + "1 2 0\n2 1 1\n" * 9, "point cloud"),
    "words.conll": ("1\tcat\tN\n2\tsat\tV\n" * 9, "CoNLL"),
    "type.mat": (
        saved(savemat, {"X": X * 1.0, "y": Y}).replace(b"X\0\0\0\x09", b"X\0\0\0\x0e"),
        "damaged",
    ),
    "index.mat": (saved(savemat, {"X": outside(), "y": Y}), "damaged"),
    "text.npz": (saved(np.savez, X=X, y=np.full(5, 0x110000, "u4").view("U1")), "damaged"),
    "table.txt": ("\\begin{tabular}{ll}\nx & y \\\\\n1 & a \\\\\n", "LaTeX"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused_by_name(read, name):
    data, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(data, name)


def test_a_test_file_must_be_sparse_too(write):
    with pytest.raises(InputError, match="same"):
        read_dataset(write(libsvm(X, Y), "toy"), test=write("a,class\n1,1\n2,-1\n3,1\n"))
