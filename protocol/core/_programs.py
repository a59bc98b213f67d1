"""Find scripts and notebooks, and parse them without IPython, keeping every line where it is."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_PROMPT = re.compile(r"^\s*(>>>|\.\.\.:?|In \[\d+\]:)( |$)")
_CELL_MAGIC = re.compile(r"\s*%%(\w+).*")
_AROUND_PYTHON = {"time", "timeit", "capture", "prun", "memit"}
_TIMED = re.compile(r"^(\s*(?:\w[\w, ]*=\s*)?)%?(?:time|timeit|prun)(?: +-\w ?\d*)* +(?=[\w(\[])")
_COMMANDS = (
    "pip|conda|ls|ll|cd|pwd|cat|mkdir|rmdir|rm|cp|mv|clear|env|run|matplotlib|pylab|load_ext|"
    "reload_ext|autoreload|config|who|whos|reset|history|precision|tensorboard|store"
)
_MAGIC = re.compile(
    rf"^(\s*)(?:(?:\w[\w, ]*=\s*)?(?:% ?[A-Za-z]\w*(?:\s|$)|![^=]|\?)|[\w.*]+(?:\(\))?\?+\s*$"
    rf"|(?:{_COMMANDS}) +[^\s=(,]).*"
)
_OLD_PRINT = re.compile(
    r"""^(\s*(?:(?:if|for|else)\b[^"']*:\s*)?)print(?: +|(?=["']))([^(=\s].*)"""
)


def parse(source: str | bytes) -> ast.Module:
    """Return the syntax tree, or raise `SyntaxError`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree: Any = compile(source, "<program>", "exec", ast.PyCF_ONLY_AST, True)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "it is nested too deeply") from error
    assert isinstance(tree, ast.Module)
    return tree


def parse_cell(source: str) -> ast.Module:
    """Return the Python in a cell. Magics and shell commands become `pass`; prompts are dropped."""
    if magic := _CELL_MAGIC.match(source):
        blank = "\n" * magic[0].count("\n")
        source = blank + source[magic.end() :] if magic[1] in _AROUND_PYTHON else ""
    source = textwrap.dedent(source)
    try:
        return parse(source)
    except SyntaxError:
        lines = source.splitlines()
    if any(line.lstrip().startswith((">>>", "In [")) for line in lines):
        lines = [_PROMPT.sub("", line) for line in lines]
    for number, line in enumerate(lines):
        if _MAGIC.match(line := _TIMED.sub(r"\1", line)):
            if line.endswith("\\") and number + 1 < len(lines):
                lines[number + 1] = _MAGIC.sub(r"\1!", line) + lines[number + 1]
            line = _MAGIC.sub(r"\1pass", line)
        lines[number] = line
    indent = next((line for line in lines if line.strip()), "")
    indent = indent[: len(indent) - len(indent.lstrip())]
    return parse("\n".join(line.removeprefix(indent) for line in lines))


def parse_leniently(source: str) -> ast.Module:
    """Also read what today's Python would not run: an exported notebook, or Python 2's `print`."""
    try:
        return parse_cell(source)
    except SyntaxError as error:
        lines = [_OLD_PRINT.sub(r"\1\2", line) for line in source.expandtabs().splitlines()]
        try:
            return parse_cell("\n".join(lines))
        except SyntaxError:
            raise error from None


def code_cells(notebook: Any) -> dict[int, str]:
    """Return each code cell's source by its number, which counts cells of every kind from 1."""
    return {
        number: "".join(cell["source"])
        for number, cell in enumerate(notebook["cells"], start=1)
        if cell["cell_type"] == "code"
    }


def programs_in(path: Path) -> Iterator[Path]:
    """Yield a file, or the scripts and notebooks of a folder."""
    return (it for it in files_in(path) if it == path or it.suffix.lower() in (".py", ".ipynb"))


def files_in(path: Path) -> Iterator[Path]:
    """Yield a file, or the files of a folder, but none of a hidden folder or an environment."""
    if not path.is_dir():
        yield path
        return
    for each in sorted(path.iterdir()):
        foreign = each.name.startswith(".") or each.name in ("node_modules", "site-packages")
        if each.is_dir() and not (foreign or each.is_symlink() or _is_environment(each)):
            yield from files_in(each)
        elif each.is_file():
            yield each


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
