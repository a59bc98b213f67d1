"""An edit or an upgrade makes another model only if it can change the fit."""

import importlib
import linecache
import sys

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from typer.testing import CliRunner

from protocol import SealedError, seal
from protocol.cli._app import build
from protocol.sealing import Folder, _ledger, _vault, digest
from protocol.sealing._events import Create
from protocol.study.identity._identity import identify
from tests.study.toys import rows, study_of

LAB = {
    "lab/__init__.py": '"""Our lab."""\n',
    "lab/plots.py": "COLOUR = 1\n",
    "lab/parts/__init__.py": "",
    "lab/parts/scale.py": 'def scaled(X):\n    """Double."""\n    return X * 2\n',
    "lab/model.py": (
        "from sklearn.naive_bayes import GaussianNB\n"
        "from .parts import scale\n"
        "class M(GaussianNB):\n"
        "    def fit(self, X, y):\n"
        "        return super().fit(scale.scaled(X) / 2, y)\n"
    ),
}
LIBRARY = """
from sklearn.naive_bayes import GaussianNB
class Net(GaussianNB):
    def __init__(self, loss="log", var_smoothing=1e-9):
        super().__init__(var_smoothing=var_smoothing)
        self.loss = loss
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write files, and import a module from them as a new process would."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] in ("lab", "nets")]:
            del sys.modules[name]

    def loaded(files, module="lab.model", place="code"):
        for name, text in files.items():
            (tmp_path / place / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / place / name).write_text(text, encoding="utf-8")
        forget()
        monkeypatch.syspath_prepend(tmp_path / place)
        return importlib.import_module(module)

    yield loaded
    forget()


def edited(files, file, old, new):
    assert old in files[file]
    return files | {file: files[file].replace(old, new, 1)}


def trials(path):
    return len(Folder(path).ledger.trials())


def rerun(path):
    return CliRunner().invoke(build(), ["verify", str(path), "--rerun", "--jobs", "1"])


@pytest.mark.parametrize(
    "edit",
    [
        ("lab/model.py", "", "# A licence\n\n"),
        ("lab/model.py", "(self, X, y):\n", '(\n self, X, y,\n):\n        """Fit."""\n'),
        ("lab/parts/scale.py", "Double.", "Twice."),
        ("lab/__init__.py", "Our", "The"),
        ("lab/plots.py", "1", "2"),
    ],
)
def test_comments_docstrings_and_other_files_change_nothing(load, edit):
    assert identify(load(LAB).M()) == identify(load(edited(LAB, *edit)).M())


@pytest.mark.parametrize(
    "use",
    [
        "import lab.plots",
        "from lab import plots",
        "from . import plots as drawing",
        "from .plots import *",
        "def late():\n    from .plots import COLOUR",
        "import lab\ndef late():\n    return lab.plots.COLOUR",
        "import lab\ndef late(name):\n    return getattr(lab, name)",
        "from importlib import import_module as get\ndef late(name):\n    return get(name)",
    ],
)
def test_a_file_counts_however_it_is_reached(load, use):
    files = LAB | {"lab/model.py": f"{LAB['lab/model.py']}{use}\n"}
    before = identify(load(files).M()).record
    assert identify(load(edited(files, "lab/plots.py", "1", "2")).M()).record != before


@pytest.mark.parametrize(
    "plugin",
    [
        "from lab.model import register\n@register\ndef block():\n    return 1\n",
        "from lab import model\nmodel.LIMIT = 1\n",
        "from lab.model import BLOCKS\nBLOCKS.update(size=1)\n",
    ],
)
def test_a_file_counts_that_has_put_something_into_the_models_own(load, plugin):
    registry = "BLOCKS = {}\ndef register(f):\n    BLOCKS[f.__name__] = f\n"
    files = LAB | {"lab/model.py": LAB["lab/model.py"] + registry, "lab/plugin.py": plugin}
    records = []
    for each in (files, edited(files, "lab/plugin.py", "1", "2")):
        load(each, "lab.plugin")
        records.append(identify(sys.modules["lab.model"].M()).record)
    assert records[0] != records[1]


def test_a_docstring_counts_where_the_code_reads_it(load):
    files = LAB | {"lab/model.py": LAB["lab/model.py"] + "PROMPT = scale.scaled.__doc__\n"}
    before = identify(load(files).M()).record
    assert identify(load(edited(files, "lab/parts/scale.py", "Double", "Two")).M()).record != before


SCRIPT = '''
import collections, dataclasses, enum, numpy
from sklearn.naive_bayes import GaussianNB
@dataclasses.dataclass(frozen=True)
class Config:
    size: int = 2
    tags: list = dataclasses.field(default_factory=list)
class Mode(enum.Enum):
    FAST = 1
Pair = collections.namedtuple("Pair", "a b")
CONFIG = Config()
class Mine(GaussianNB):
    """Ours."""
    calls = 0
    wave = numpy.sin
    @classmethod
    def count(cls, calls):
        cls.calls = calls
    def fit(self, X, y: int) -> "Mine":
        """Fit."""
        self.name_ = f"{CONFIG.size!r:>{Mode.FAST.value}} {'a'} {Pair(1, 2).a}"
        return super().fit(X[:, [i for i in range(2)]], y)
'''


def from_script(folder, text=SCRIPT):
    (folder / "train.py").write_text(text, encoding="utf-8")
    linecache.clearcache()
    names = {"__name__": "__main__", "__file__": str(folder / "train.py")}
    exec(compile(text, names["__file__"], "exec"), names)
    return names["Mine"]()


def test_every_python_gives_the_same_digests(load, tmp_path):
    assert identify(load(LAB).M()).record["source"][:12] == "2ee51aa0f687"
    assert digest(identify(from_script(tmp_path)).code)[:12] == "dcf4a5d43211"


def test_a_scripts_docstrings_change_nothing_and_its_settings_do(tmp_path):
    before = identify(from_script(tmp_path))
    assert identify(from_script(tmp_path, SCRIPT.replace("Fit.", "Learn."))) == before
    edits = [("= 2", "= 3"), ("T = 1", "T = 2"), ("a b", "b a"), ("=list", "=set"), ("sin", "cos")]
    for edit in edits:
        assert identify(from_script(tmp_path, SCRIPT.replace(*edit))).code != before.code


def test_what_a_script_imports_late_counts_whether_or_not_it_is_loaded_yet(load, tmp_path):
    text = SCRIPT.replace('"""Fit."""', "import lab.parts; lab.parts.scale.scaled(X)")
    records = []
    for files, module in [
        (LAB, "json"),
        (edited(LAB, "lab/plots.py", "1", "2"), "lab.model"),
        (edited(LAB, "lab/parts/scale.py", "2", "3"), "json"),
    ]:
        load(files, module)
        records.append(identify(from_script(tmp_path, text)).record)
    assert records[0] == records[1] != records[2]


def test_a_refusal_names_the_file_and_undoing_the_edit_is_enough(load, tmp_path):
    def study(files):
        return study_of(tmp_path / "study", {"m": load(files).M()})

    study(LAB).freeze()
    with pytest.raises(SealedError, match="differs in: lab/parts/scale.py.\n.*undoing the edit"):
        study(edited(LAB, "lab/parts/scale.py", "* 2", "* 3")).unseal()
    assert study(edited(LAB, "lab/model.py", "", "# A licence\n")).unseal().status == "confirmatory"


def test_a_refusal_names_the_function_and_its_script(tmp_path):
    split = seal(*rows(), path=tmp_path / "study")
    text = SCRIPT.replace("[:, [i for i in range(2)]]", "")
    split.freeze({"m": from_script(tmp_path, text).fit(split.X_dev, split.y_dev)})
    other = from_script(tmp_path, text.replace("(X, y)", "(X + 0, y)"))
    with pytest.raises(SealedError, match="differs in: Mine.fit in train.py"):
        split.unseal({"m": other.fit(split.X_dev, split.y_dev)})


def test_a_name_that_stands_for_another_class_makes_another_model(tmp_path):
    def study(base):
        text = f"import sklearn.svm\nBASE = sklearn.svm.{base}\n{SCRIPT}"
        text = text.replace("[:, [i for i in range(2)]], y)", ", BASE().fit(X, y).predict(X))")
        return study_of(tmp_path / "study", {"m": from_script(tmp_path, text)})

    receipt = study("SVC").freeze()
    with pytest.raises(SealedError, match="differs in: BASE in train.py"):
        study("NuSVC").freeze()
    assert study("SVC").freeze() == receipt


def test_a_study_of_the_first_release_keeps_its_digests_of_bytes(load, tmp_path, monkeypatch):
    monkeypatch.setattr(_vault, "Create", lambda by_syntax, **fields: Create(**fields))
    study_of(tmp_path / "study", {"m": load(LAB).M()}).tune()
    spent = trials(tmp_path / "study")
    commented = load(edited(LAB, "lab/model.py", "", "# A licence\n"))
    study_of(tmp_path / "study", {"m": commented.M()}).freeze()
    assert trials(tmp_path / "study") == spent
    frozen = Folder(tmp_path / "study").ledger.entries[-1].frozen
    assert frozen.plan.models["m"]["source"][:12] == "33cab4adcbab"  # as that release gives it


@pytest.fixture
def install(load):
    """Install a version of a library whose package does not state it."""

    def installed(version, source=LIBRARY):
        files = {
            "nets/__init__.py": source,
            "neat_nets-0.dist-info/METADATA": f"Name: neat-nets\nVersion: {version}\n",
            "neat_nets-0.dist-info/RECORD": "nets/__init__.py,,\n",
        }
        return load(files, "nets", place="libraries")

    return installed


def test_an_upgraded_library_runs_its_trials_again_and_both_versions_are_reported(
    install, tmp_path
):
    def study(version):
        install(version)
        return study_of(tmp_path / "study", {"m": sys.modules["nets"].Net()})

    study("1.0").tune()
    study("1.0").tune()
    spent = trials(tmp_path / "study")
    study("2.0").freeze()
    assert trials(tmp_path / "study") == 2 * spent
    study("3.0").unseal().save(tmp_path / "methods.md", table="methods")
    text = (tmp_path / "methods.md").read_text(encoding="utf-8")
    assert "neat-nets 3.0" in text and "Tuning was done with neat-nets 2.0." in text


def test_a_library_that_local_code_imports_is_on_record(install, load, tmp_path):
    install("1.0")
    model = load(edited(LAB, "lab/parts/scale.py", "    return", "    import nets\n    return")).M()
    study_of(tmp_path / "study", {"m": model}).freeze()
    assert Folder(tmp_path / "study").ledger.entries[-1].versions["neat-nets"] == "1.0"


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ({}, {}, True),
        ({"loss": "log"}, {"loss": "log"}, True),
        ({"loss": "log"}, {}, True),
        ({"loss": "auto"}, {"loss": "auto"}, True),
        ({"loss": "log"}, {"loss": "hinge"}, False),
        ({"loss": "hinge"}, {}, False),
        ({}, {"depth": 2}, False),
    ],
)
def test_a_changed_default_makes_no_other_model(install, tmp_path, before, after, same):
    def study(nets, params):
        space = {"last": [nets.Net(**params)]}
        models = {"a": nets.Net(**params), "b": (Pipeline([("last", GaussianNB())]), space)}
        return study_of(tmp_path / "study", models, seeds=1)

    study(install("1.0"), before).freeze()
    newer = LIBRARY.replace('"log"', '"auto", depth=1') + "        self.depth = depth\n"
    if not same:
        with pytest.raises(SealedError, match=r"neat-nets 1.0 \(now 2.0\)"):
            study(install("2.0", newer), after).unseal()
        return
    results = study(install("2.0", newer), after).unseal()
    assert (results.status, set(results.scores.status)) == ("confirmatory", {"ok"})
    assert rerun(tmp_path / "study").exit_code == 0


def test_the_first_release_left_out_the_defaults_of_its_scikit_learn(tmp_path, monkeypatch):
    if LogisticRegression().get_params().get("l1_ratio") is None:
        pytest.skip("this scikit-learn still has the default of that time")
    with monkeypatch.context() as then:
        versions, append = _ledger._versions() | {"scikit-learn": "1.6.1"}, _ledger.Ledger.append
        then.setattr(_ledger, "_versions", lambda: versions)
        then.setattr(_ledger.Ledger, "append", lambda a, b: a.identities.clear() or append(a, b))
        receipt = study_of(tmp_path, {"m": LogisticRegression()}).freeze()
    assert study_of(tmp_path, {"m": LogisticRegression(l1_ratio=None)}).freeze() == receipt
    with pytest.raises(SealedError):
        study_of(tmp_path, {"m": LogisticRegression(l1_ratio=1)}).freeze()


def test_a_rerun_does_not_run_the_bytecode_of_another_python(load, tmp_path, monkeypatch):
    with monkeypatch.context() as then:
        versions = _ledger._versions() | {"python": "3.9.1"}
        then.setattr(_ledger, "_versions", lambda: versions)
        study_of(tmp_path / "study", {"m": load(LAB).M(), "n": GaussianNB()}).run()
    done = rerun(tmp_path / "study")
    assert done.exit_code == 1 and "0 of 30 predictions differ" in done.output
    assert '"m" cannot run here: its own code was stored for Python 3.9.1' in done.output


def test_a_rerun_tells_a_failed_fit_from_other_predictions(install, tmp_path):
    study_of(tmp_path / "study", {"m": install("1.0").Net()}).run()
    install("2.0", LIBRARY + "    def fit(self, X, y):\n        raise KeyError('gone')\n")
    done = rerun(tmp_path / "study")
    assert "could not be fitted again: KeyError: 'gone'" in done.output
    assert "neat-nets 1.0 (now 2.0)" in done.output and "predictions differ" not in done.output
