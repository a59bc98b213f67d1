"""A program that fails, or whose data is elsewhere, still gets its findings."""

from pathlib import Path

import pytest
from sklearn.datasets import load_iris

from protocol import InputError
from protocol.audit import run
from tests.audit.programs import LEAK, SCORE, START, command, faults, notebook

pytestmark = pytest.mark.usefixtures("warm")

FAILS = "iris.as_matrix()\n"


def written(text, name="program.py"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def cells(*sources):
    return written(notebook(*sources), "program.ipynb")


@pytest.mark.parametrize(("keep_going", "evidence"), [(False, "static"), (True, "traced")])
@pytest.mark.parametrize("make", [cells, lambda *parts: written("".join(parts))])
def test_what_follows_a_failure_is_read_or_run(make, keep_going, evidence):
    report = run(make(START, FAILS, LEAK, SCORE), keep_going=keep_going)

    assert faults(report, "source", "evidence") == [("preprocessing-leak", LEAK.strip(), evidence)]
    assert report["failed"]
    assert bool(report["scores"]) == keep_going


@pytest.mark.parametrize("make", [cells, lambda *parts: written("".join(parts))])
def test_a_score_does_not_clear_a_step_that_failed_before_it(make):
    broken = "iris['p'] = iris.p.fillna(iris.p.mean(), downcast_as_of_old=True)\n"
    report = run(make(START, broken, SCORE), keep_going=True)

    assert faults(report, "source", "evidence") == [
        ("preprocessing-leak", broken.strip(), "static")
    ]
    assert report["scores"]


@pytest.mark.parametrize(("gaps", "count"), [("", 0), ("iris.loc[0, 'p'] = None\n", 1)])
@pytest.mark.parametrize(
    "fill", ["iris.p.fillna(iris.p.mean())", "SimpleImputer().fit_transform(iris[['p']])"]
)
def test_a_fill_that_found_no_gap_is_not_blamed_after_a_failure(fill, gaps, count):
    step = f"from sklearn.impute import SimpleImputer\n{gaps}iris['p'] = {fill}\n"
    report = run(written(START + step + FAILS + SCORE))

    assert faults(report, "evidence") == [("preprocessing-leak", "static")] * count


def test_every_failure_is_listed_and_a_main_guard_goes_on_too():
    body = "".join(f"    {line}\n" for line in (FAILS + "1 / 0\n" + SCORE).splitlines())
    report = run(written(f'{START}if __name__ == "__main__":\n{body}'), keep_going=True)

    assert [each["line"] for each in report["untraced"]] == [6, 7]
    assert (report["status"], len(report["scores"])) == ("incomplete", 1)


@pytest.mark.parametrize(
    ("sources", "place"),
    [
        (["\n\nx = 1\n1 / 0"], (2, 4)),
        (["def half(n):\n    n += 1\n    return n / 0", "x = 1\nhalf(x)"], (2, 3)),
        (["x = 1\nif x", START + SCORE], (2, 2)),
    ],
)
def test_a_failing_cell_is_named_with_its_true_line(sources, place, tmp_path):
    failure = run(cells(*sources, "print('later')"))["untraced"][0]

    assert (failure["cell"], failure["line"]) == place
    assert "later" not in (tmp_path / "audited.out").read_text(encoding="utf-8")


def test_a_training_score_is_final_unless_a_test_score_was_still_to_come():
    alone = f"{START}print(GaussianNB().fit(iris[['p']], iris.y).score(iris[['p']], iris.y))\n"

    assert faults(run(written(alone + FAILS)), "evidence") == [("train-test-overlap", "traced")]
    assert faults(run(written(alone + FAILS + SCORE))) == []


def test_a_choice_is_no_fault_if_the_run_failed_before_its_test():
    choice = """A, B, a, b = train_test_split(iris[["p"]], iris.y, random_state=0)
A, V, a, v = train_test_split(A, a, random_state=0)
models = [GaussianNB(var_smoothing=s).fit(A, a) for s in (0.1, 1)]
best = max(models, key=lambda model: model.score(V, v))
"""
    assert faults(run(written(START + choice + FAILS))) == [("test-set-selection",)]
    assert faults(run(written(START + choice + FAILS + "print(best.score(B, b))"))) == []


def test_the_text_never_overrules_a_trace():
    idle = "iris = iris.fillna(iris.mean())\n"

    assert faults(run(written(START + idle + SCORE), static=True)) == [("preprocessing-leak",)]
    assert run("program.py")["status"] == "clean"
    assert faults(run(written(START + idle + SCORE + FAILS))) == []


def test_a_branch_that_the_run_did_not_take_is_read():
    branch = "".join(f"    {line}\n" for line in (LEAK + SCORE).splitlines())
    report = run(written(f"import sys\n{START}{SCORE}if sys.argv[1:]:\n{branch}"))

    assert faults(report, "evidence") == [("preprocessing-leak", "static")]


@pytest.mark.parametrize(
    "cell",
    [
        "mkdir -p out",
        "time x = 1",
        ">>> for n in range(2):\n...     x = n",
        "  x = 1\n  y = 2",
        {"cell_type": "code", "source": "1 / 0", "metadata": {"tags": ["raises-exception"]}},
    ],
)
def test_what_jupyter_runs_through_is_no_failure(cell):
    assert run(cells(cell, START, SCORE))["status"] == "clean"
    assert not run(cells(cell))["failed"]


def test_a_script_for_python_2_is_read():
    report = run(written(f"{START}print 'rows', len(iris)\n{LEAK}{SCORE}"))

    assert faults(report, "line") == [("preprocessing-leak", 6)]
    assert report["untraced"][0]["line"] == 5


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data" / "raw").mkdir(parents=True)
    table = load_iris(as_frame=True).frame.set_axis(list("pqrsy"), axis=1)
    table.to_csv(tmp_path / "data" / "raw" / "Iris.csv", index=False)
    return tmp_path / "data"


@pytest.mark.parametrize(
    "reading",
    [
        "pd.read_csv('/content/drive/iris.csv')",
        r"pd.read_csv(filepath_or_buffer='C:\\Users\\me\\Iris.csv')",
        "pd.read_csv(open(Path('input') / 'Iris.csv', 'rb'))",
        "pd.read_csv(Path('input/Iris.csv').open())",
    ],
)
def test_a_missing_file_is_found_by_its_name(data, reading):
    program = f"{START}import pandas as pd; from pathlib import Path\niris = {reading}\n{SCORE}"

    assert command(written(program), "--data", data).exit_code == 0


def test_the_data_folder_is_never_written_to(data):
    before = (data / "raw" / "Iris.csv").read_bytes()
    run(written(f"{START}open('Iris.csv', 'w').write('x')\niris.to_csv('iris.csv')"), data=data)

    assert (data / "raw" / "Iris.csv").read_bytes() == before


def test_of_two_files_with_one_name_the_folders_decide_or_none_is_taken(data, tmp_path):
    (data / "old").mkdir()
    (data / "old" / "Iris.csv").write_text("x\n1\n", encoding="utf-8")
    program = START + "import pandas as pd\niris = pd.read_csv('/in/%s/Iris.csv')\n" + SCORE

    assert run(written(program % "raw"), data=data)["status"] == "clean"
    assert run(written(program % "other"), data=data)["failed"]
    assert "could be any of" in (tmp_path / "audited.err").read_text(encoding="utf-8")


def test_a_data_folder_that_is_missing_is_refused():
    with pytest.raises(InputError, match="nowhere, which is no folder"):
        run(written(START), data="nowhere")
