"""Run programs in forks of one process that has already imported the heavy libraries.

A fresh interpreter spends over a second on importing scikit-learn, and the corpus needs two runs
of each pipeline. The forks use the product's own entry point for the child process.
"""

import importlib
import json
import os
import pickle
import runpy
import subprocess
import sys
import traceback
from pathlib import Path

LIBRARIES = """
    pandas scipy.stats sklearn.datasets sklearn.ensemble sklearn.svm sklearn.model_selection
    sklearn.neighbors sklearn.naive_bayes sklearn.feature_selection sklearn.impute sklearn.compose
    sklearn.neural_network sklearn.feature_extraction.text imblearn.over_sampling imblearn.pipeline
    xgboost lightgbm statsmodels.stats.multitest statsmodels.stats.contingency_tables
    IPython.core.interactiveshell protocol.stats protocol.audit.tracing._dispatch
"""


class WarmPython:
    def __init__(self):
        settings = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "KERAS_BACKEND": "torch"}
        self._server = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **settings},
        )

    def run(self, program, output):
        """Run an execution under the audit, or a path plainly; return the exit status."""
        pickle.dump((program, output, Path.cwd(), dict(os.environ)), self._server.stdin)
        self._server.stdin.flush()
        return pickle.load(self._server.stdout)

    def close(self):
        self._server.communicate()


def _run_plainly(path, folder):
    if path.suffix != ".ipynb":
        sys.argv[:] = [str(path)]
        sys.path.insert(0, str(path.parent))
        runpy.run_path(str(path), run_name="__main__")
        return
    from protocol.audit.program._notebook import make_shell

    os.chdir(path.parent)
    shell = make_shell(folder)
    for cell in json.loads(path.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            shell.run_cell("".join(cell["source"]), store_history=True).raise_error()


def _fork(program, output, folder, environment):
    from protocol.audit.program._execute import execute

    os.chdir(folder)
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream, suffix in ((1, ".out"), (2, ".err")):
        os.dup2(os.open(output.with_suffix(suffix), os.O_WRONLY | os.O_CREAT | os.O_TRUNC), stream)
    status = 0
    try:
        _run_plainly(program, folder) if isinstance(program, Path) else execute(program)
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else bool(stop.code)
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    for worker in importlib.import_module("multiprocessing").active_children():
        worker.terminate()
    os._exit(status)


def _serve():
    for name in LIBRARIES.split():
        importlib.import_module(name)
    importlib.import_module("gc").freeze()
    while sys.stdin.buffer.peek(1):
        request = pickle.load(sys.stdin.buffer)
        program = request[0]
        path = program if isinstance(program, Path) else Path(program.program.path)
        for name in ("torch", "keras"):  # slow, and few programs need them
            if f"import {name}".encode() in (request[2] / path).read_bytes():
                importlib.import_module(name)
        if (child := os.fork()) == 0:
            _fork(*request)
        pickle.dump(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
