"""Run a notebook's cells in IPython, magics included, without a kernel or a display."""

import ast
import json
import os
import sys
from pathlib import Path
from types import CodeType
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from protocol.audit._place import Place
from protocol.audit.program._compile import Compiler
from protocol.core._programs import code_cells


class _Shell(InteractiveShell):
    def enable_gui(self, gui: Any = None) -> None:
        """There is no event loop to start."""

    def enable_matplotlib(self, gui: Any = None) -> tuple[Any, str]:
        return None, "agg"

    def ask_exit(self) -> None:
        raise SystemExit


class _Cells(ast.NodeTransformer):
    """Rewrites the running cell, and the code that magics such as `%time` cut out of it."""

    def __init__(self, path: Path, compiler: Compiler) -> None:
        self._path, self._compiler = path, compiler
        self.number, self._lines = 0, [""]
        self.parsed = ""

    def begin(self, number: int, source: str) -> None:
        self.number, self._lines = number, source.splitlines()

    def visit(self, node: ast.AST) -> ast.AST:
        return self._compiler.rewrite(node, str(self._path), self.number, self.offset())

    def offset(self) -> int:
        """Find the line of the cell at which the code that was last parsed begins."""
        code = [line.strip() for line in self.parsed.splitlines()]
        fits = [
            sum(
                bool(part) and (line.endswith(part) or "get_ipython()" in part and "%" in line)
                for part, line in zip(code, map(str.strip, self._lines[start:]), strict=False)
            )
            if self._lines[start].strip() or code[:1] == [""]
            else -1
            for start in range(len(self._lines))
        ]
        return fits.index(max(fits)) if fits else 0


def make_shell(folder: Path, **options: Any) -> InteractiveShell:
    """Return a shell that keeps no history and draws to no screen."""
    os.environ["MPLBACKEND"] = "agg"
    config = Config({"HistoryManager": {"enabled": False}})
    shell: InteractiveShell = _Shell.instance(
        config=config, ipython_dir=str(folder), colors="nocolor", **options
    )
    return shell


def run_notebook(path: Path, compiler: Compiler) -> None:
    """Run the cells in the notebook's folder, as Jupyter does."""
    cells, board = _Cells(path, compiler), compiler.board

    class Linking(CachingCompiler):
        def ast_parse(self, source: str, *args: Any, **kwargs: Any) -> Any:
            cells.parsed = source
            return super().ast_parse(source, *args, **kwargs)

        def __call__(self, source: Any, filename: str, *args: Any, **kwargs: Any) -> CodeType:
            board.files.add(filename)
            if filename not in board.cells:
                board.cells[filename] = Place(str(path), cells.offset() + 1, cells.number)
            return compiler.link(super().__call__(source, filename, *args, **kwargs))

    sources = code_cells(notebook := json.loads(path.read_bytes()))
    os.chdir(path.parent)
    sys.path.insert(0, str(path.parent))
    shell = make_shell(board.execution.folder, compiler_class=Linking)
    shell.ast_transformers.append(cells)
    for number, source in sources.items():
        cells.begin(number, source)
        outcome = shell.run_cell(source, store_history=True)
        if board.dispatcher:
            board.dispatcher.displayed(outcome.result)
        error = outcome.error_before_exec or outcome.error_in_exec
        if isinstance(error, SystemExit) and not error.code:
            break
        tags = notebook["cells"][number - 1].get("metadata", {}).get("tags", ())
        if error and "raises-exception" not in tags:
            line = cells.offset() + (getattr(outcome.error_before_exec, "lineno", None) or 1)
            board.record(error, Place(str(path), line, number))
            if not board.execution.program.keep_going:
                break
