"""Start the program as the interpreter would."""

import builtins
import pickle
import sys
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from protocol.audit._execution import Execution, is_notebook
from protocol.audit._place import Place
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

        failure = run_notebook(path, compiler)
    else:
        failure = _run_script(path, compiler)
    if failure:
        execution.failure.write_bytes(pickle.dumps(failure))
        sys.exit(1)


def _run_script(path: Path, compiler: Compiler) -> tuple[Place, str] | None:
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
    try:
        exec(compiler.module(path.read_bytes(), str(path)), vars(main))
    except Exception as error:
        frames = error.__traceback__.tb_next if error.__traceback__ else None
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        places = [
            Place(frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(frames)
            if frame.f_code.co_filename in compiler.board.files
        ]
        return places[
            -1
        ] if places else compiler.board.execution.program.start, f"{type(error).__name__}: {error}"
    return None
