import runpy
import sys
import tarfile
from pathlib import Path

import pytest
from joblib import parallel_config
from typer.testing import CliRunner

from protocol.cli._app import build
from protocol.search import Workers


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for module in ("steps._order", "review._refit"):  # processes would take most of the time
        monkeypatch.setattr(f"protocol.study.{module}.Workers", lambda *_, **__: Workers())
    with parallel_config(backend="sequential"):
        yield
    forget(tmp_path)


def forget(folder):
    """Drop the modules of a folder, as a new process would."""
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]
    sys.path[:] = [each for each in sys.path if not each.startswith(str(folder))]


@pytest.fixture
def protocol(tmp_path):
    """Run a command, check its exit status, and return what it printed."""
    app = build()

    def run(line, status=0, input=None):
        result = CliRunner().invoke(app, line, input=input, catch_exceptions=False)
        forget(tmp_path)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def script(tmp_path, protocol):
    """Run code/run.py, and export the study that it leaves in `study` as `record`."""

    def run(text):
        Path("code").mkdir(exist_ok=True)
        Path("code/run.py").write_text(text)
        sys.path.insert(0, str(tmp_path / "code"))
        runpy.run_path(str(tmp_path / "code/run.py"), run_name="__main__")
        protocol("export study --record record")

    return run


@pytest.fixture
def first_release():
    """Unpack the first release's studies into `runs`, and return the folder of their code."""
    net = Path(__file__).parents[2] / "fixtures" / "net"
    with tarfile.open(net / "stored.tar.xz") as stored:
        stored.extractall(filter="data")
    return net
