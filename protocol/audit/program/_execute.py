"""Start the program as the interpreter would."""

import builtins
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from protocol.audit._execution import Execution, is_notebook
from protocol.audit.program._compile import Compiler
from protocol.audit.program._imports import OwnModules
from protocol.audit.program._journal import keep_journal
from protocol.audit.program._probes import Switchboard


def execute(execution: Execution) -> None:
    """Run the execution's program in this process; exit with status 1 if it raises."""
    compiler = Compiler(Switchboard(execution))
    path = Path(execution.program.path).absolute()
    sys.argv[:] = [execution.program.path, *execution.program.args]
    sys.meta_path.insert(0, OwnModules(compiler))
    if execution.shuffle:
        keep_journal(execution.folder)
    if is_notebook(path):
        from protocol.audit.program._notebook import run_notebook

        run_notebook(path, compiler)
    else:
        _run_script(path, compiler)
    if compiler.board.has_failed:
        sys.exit(1)


def _run_script(path: Path, compiler: Compiler) -> None:
    main = ModuleType("__main__")
    vars(main).update(
        __loader__=SourceFileLoader("__main__", str(path)),
        __annotations__={},
        __builtins__=builtins,
        __file__=str(path),
        __cached__=None,
    )
    sys.modules["__main__"] = main
    sys.path.insert(0, str(path.resolve().parent))
    keep_going = compiler.board.execution.program.keep_going
    try:
        exec(compiler.module(path.read_bytes(), str(path), keep_going), vars(main))
    except Exception as error:
        frames = error.__traceback__.tb_next if error.__traceback__ else None
        compiler.board.report(error.with_traceback(frames))
