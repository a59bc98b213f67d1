"""Read the program's source: check it before the run, quote it, and find its ignore comments."""

import io
import json
import re
import tokenize
import warnings
from contextlib import suppress
from importlib.util import decode_source, find_spec
from pathlib import Path

from protocol.audit._execution import is_notebook
from protocol.audit._place import Place
from protocol.core._programs import code_cells, parse, parse_cell
from protocol.errors import InputError

_IGNORE = re.compile(r"#.*\bprotocol:\s*ignore\[([^\]]*)\]")


def read_cells(path: Path) -> dict[int | None, str]:
    """Return a notebook's code cells, or a script as one cell without a number."""
    try:
        content = path.read_bytes()
        return (
            dict(_checked_cells(path, content).items())
            if is_notebook(path)
            else {None: decode_source(content)}
        )
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or error}. Name a Python script or a notebook."
        ) from error
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"{path} is not valid Python: {error}. Save it as UTF-8.") from error


def check_runnable(path: Path) -> None:
    """Raise `InputError` if `path` cannot be started at all."""
    read_cells(path)
    if (path.resolve().parent / "protocol.py").exists():
        raise InputError(
            f"The file protocol.py in the folder of {path} has the name of this package, so the "
            "audit would hide it from the program. Rename it."
        )
    if is_notebook(path) and find_spec("IPython") is None:
        raise InputError('Notebooks need IPython: pip install "sealed-protocol[notebook]".')


def check_syntax(path: Path) -> None:
    """Raise `InputError` at the first line that is not valid Python."""
    for number, source in read_cells(path).items():
        try:
            if number:
                parse_cell(source)
            else:
                with warnings.catch_warnings(action="ignore"):
                    compile(parse(source), "<program>", "exec", dont_inherit=True)
        except SyntaxError as error:
            cell = f", cell {number}" if number else ""
            line = f", line {error.lineno}" if error.lineno else ""
            raise InputError(
                f"{path}{cell}{line} is not valid Python: {error.msg}. "
                "Mend it, then audit it again."
            ) from error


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


class SourceText:
    """The lines of the program's files and cells."""

    def __init__(self) -> None:
        self._files: dict[str, dict[int | None, list[str]]] = {}
        self._comments: dict[tuple[str, int | None], dict[int, set[str]]] = {}

    def _lines(self, place: Place) -> list[str]:
        if place.file not in self._files:
            self._files[place.file] = {}
            with suppress(InputError):  # the program changed its own file
                cells = read_cells(Path(place.file))
                self._files[place.file] = {key: text.split("\n") for key, text in cells.items()}
        return self._files[place.file].get(place.cell, [])

    def line(self, place: Place) -> str:
        return "".join(self._lines(place)[place.line - 1 : place.line]).strip()

    def ignored(self, place: Place) -> set[str]:
        """Return the rules that a comment in the statement at `place` silences."""
        if (key := (place.file, place.cell)) not in self._comments:
            self._comments[key] = _silenced("\n".join(self._lines(place)))
        found = self._comments[key].get(place.line)
        return _rules_in(self.line(place)) if found is None else found


def _silenced(text: str) -> dict[int, set[str]]:
    """Return the silenced rules of each line, as far as the text can be split into statements."""
    by_line: dict[int, set[str]] = {}
    rules: set[str] = set()
    with suppress(tokenize.TokenError, SyntaxError):  # a magic
        for token in (
            tokenize.generate_tokens(io.StringIO(text).readline) if _IGNORE.search(text) else ()
        ):
            if token.type == tokenize.COMMENT and not token.line.lstrip().startswith("#"):
                rules |= _rules_in(token.string)
            elif token.type == tokenize.NEWLINE:
                by_line |= dict.fromkeys(range(len(by_line) + 1, token.start[0] + 1), rules)
                rules = set()
    return by_line


def _rules_in(comment: str) -> set[str]:
    found = _IGNORE.search(comment)
    return {name.strip() for name in found[1].split(",")} if found else set()
