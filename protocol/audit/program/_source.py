"""Read the program's source: check it before the run, quote it, and find its ignore comments."""

import ast
import io
import json
import re
import textwrap
import tokenize
import warnings
from importlib.util import decode_source, find_spec
from pathlib import Path
from typing import Any

from protocol.audit._execution import is_notebook
from protocol.audit._place import Place
from protocol.errors import InputError

_IGNORE = re.compile(r"#.*\bprotocol:\s*ignore\[([^\]]*)\]")
_MAGIC = re.compile(r"^\s*(\S.*=\s*)?[%!?]|\?\s*$|^(pip|conda|ls|cd|pwd|cat)\b", re.MULTILINE)


def code_cells(notebook: Any) -> dict[int, str]:
    """Return each code cell's source by its number, which counts cells of every kind from 1."""
    return {
        number: "".join(cell["source"])
        for number, cell in enumerate(notebook["cells"], start=1)
        if cell["cell_type"] == "code"
    }


def check_program(path: Path) -> None:
    """Raise `InputError` if `path` cannot be run at all."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or error}. Name a Python script or a notebook."
        ) from error
    if (path.resolve().parent / "protocol.py").exists():
        raise InputError(
            f"The file protocol.py in the folder of {path} has the name of this package, so the "
            "audit would hide it from the program. Rename it."
        )
    if not is_notebook(path):
        _check_syntax(content, str(path))
        return
    for number, source in _checked_cells(path, content).items():
        if not _MAGIC.search(source):
            _check_syntax(textwrap.dedent(source), f"{path}, cell {number}", cell=True)
    if find_spec("IPython") is None:
        raise InputError('Notebooks need IPython: pip install "sealed-protocol[notebook]".')


def _checked_cells(path: Path, content: bytes) -> dict[int, str]:
    try:
        notebook = json.loads(content)
        cells = code_cells(notebook)
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{path} is not a notebook of format 4: {cause}. Open it in Jupyter and save it again."
        ) from error
    if not str(language).lower().startswith("python"):
        raise InputError(f"{path} is a notebook in {language}. Only Python can be audited.")
    return cells


def _check_syntax(source: bytes | str, where: str, *, cell: bool = False) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT * cell
            compile(source, "<program>", "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise InputError(
            f"{where}{line} is not valid Python: {cause}. Mend it, then audit it again."
        ) from error


class SourceText:
    """The lines of the program's files and cells."""

    def __init__(self) -> None:
        self._texts: dict[tuple[str, int | None], str] = {}

    def _text(self, place: Place) -> str:
        if (key := (place.file, place.cell)) not in self._texts:
            try:
                content = Path(place.file).read_bytes()
                text = (
                    code_cells(json.loads(content))[place.cell]
                    if place.cell
                    else decode_source(content)
                )
            except (OSError, ValueError, KeyError, SyntaxError):  # the program changed its own file
                text = ""
            self._texts[key] = text
        return self._texts[key]

    def line(self, place: Place) -> str:
        return "".join(self._text(place).split("\n")[place.line - 1 : place.line]).strip()

    def ignored(self, place: Place) -> set[str]:
        """Return the rules that a comment in the statement at `place` silences."""
        comments: list[str] = []
        try:
            for token in tokenize.generate_tokens(io.StringIO(self._text(place)).readline):
                alone = token.type == tokenize.COMMENT and token.line.lstrip().startswith("#")
                if token.type == tokenize.COMMENT and not alone:
                    comments.append(token.string)
                elif token.type == tokenize.NEWLINE:
                    if token.start[0] >= place.line:
                        break
                    comments.clear()
        except (tokenize.TokenError, SyntaxError):  # a magic
            comments = [self.line(place)]
        lists = [found[1] for comment in comments if (found := _IGNORE.search(comment))]
        return {name.strip() for names in lists for name in names.split(",")}
