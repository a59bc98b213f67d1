"""Run the program in a child process, and bring back what it left."""

import pickle
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from protocol.audit._execution import Execution, Program, Shuffle
from protocol.audit._log import read_log
from protocol.audit._place import Place
from protocol.audit.program._journal import undo_writes

Output = Literal["untouched", "to-stderr", "dropped"]

_STANDARD_ERROR = 2


@dataclass(frozen=True)
class Outcome:
    """The events of a run, and where and why it failed, if it did."""

    events: list[object]
    failures: list[tuple[Place, str]]


def launch(program: Program, output: Output, shuffle: Shuffle | None = None) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="protocol-audit-", ignore_cleanup_errors=True) as name:
        execution = Execution(program, Path(name).resolve(), shuffle)
        try:
            status = run_child(execution, output)
        finally:
            undo_writes(execution.folder)
        raised = read_log(execution.failures)
        failures = [(place, _failure(program, cause)) for place, cause in raised]
        if status is None:
            stopped = f"The program was stopped after {program.timeout:g} seconds."
            failures.append((program.start, stopped))
        elif status and not failures:
            failures.append((program.start, f"The program ended with status {status}."))
        return Outcome(read_log(execution.log), failures)


def _failure(program: Program, cause: str) -> str:
    missing = cause.startswith("FileNotFoundError") and program.data is None
    return f"The program failed here ({cause}).{' --data DIR can supply a file.' * missing}"


def run_child(execution: Execution, output: Output) -> int | None:
    """Return the child's exit status, or None if it ran out of time."""
    order = execution.folder / "order"
    order.write_bytes(pickle.dumps(execution))
    command = [sys.executable, "-P", "-m", "protocol.audit.program", str(order)]
    quiet = subprocess.DEVNULL if output == "dropped" else None
    stdout = _STANDARD_ERROR if output == "to-stderr" else quiet
    with subprocess.Popen(command, stdin=quiet, stdout=stdout, stderr=quiet) as child:
        try:
            return child.wait(execution.program.timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if child.poll() is None:
                _stop(child.pid)


def _stop(pid: int) -> None:
    """End the child and the workers that it started."""
    import psutil

    with suppress(psutil.Error):
        child = psutil.Process(pid)
        for process in [child, *child.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()
