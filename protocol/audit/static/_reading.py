"""Read one script or notebook from start to end."""

import ast
import re
from dataclasses import dataclass
from keyword import iskeyword
from pathlib import Path

from protocol.audit._place import Place
from protocol.audit.program._source import read_cells
from protocol.audit.static._checks import Suspicion, check
from protocol.audit.static._evidence import Evidence
from protocol.audit.static._interpreter import Interpreter
from protocol.audit.static._outline import names_read_in
from protocol.core._programs import parse_leniently
from protocol.errors import InputError

_ASSIGNED = re.compile(r"^\s*([\w, ]+?)\s*=(?!=)", re.MULTILINE)
_STATEMENT = re.compile(r"(?!else|elif|except|finally)[\w@]")
_MOST_SKIPPED = 10
_MAY_SCORE = re.compile(r"predict|score|evaluate")


@dataclass(frozen=True)
class Reading:
    """What a program's text shows. `skipped` lists what could not be read."""

    suspicions: list[Suspicion]
    evidence: Evidence
    skipped: list[tuple[Place, str]]


def read(path: Path) -> Reading:
    path = path.absolute()
    interpreter = Interpreter(path)
    skipped = interpreter.skipped
    try:
        cells = read_cells(path)
    except InputError as error:
        cells = {}
        skipped.append((Place(str(path), 1), str(error)))
    for number, source in cells.items():
        interpreter.cell = number
        _read_cell(interpreter, source)
    if not any(score.kind != "possible" for score in interpreter.record.scores):
        _call_the_rest(interpreter)
    evidence = Evidence(interpreter.record)
    return Reading(check(evidence, complete=interpreter.complete), evidence, skipped)


def _read_cell(interpreter: Interpreter, source: str) -> None:
    """Skip a cell that does not parse. Of a script, skip only the statement."""
    lines = source.split("\n")
    for _ in range(_MOST_SKIPPED):
        try:
            tree = parse_leniently("\n".join(lines))
        except SyntaxError as error:
            line = min(error.lineno or 1, len(lines))
            message = f"This is not valid Python ({error.msg}), and was skipped."
            interpreter.skipped.append((interpreter.place(line), message))
            span = (
                slice(0, len(lines))
                if interpreter.cell or not error.lineno
                else _statement_at(lines, line)
            )
            text = "\n".join(lines[span])
            interpreter.complete = interpreter.complete and not _MAY_SCORE.search(text)
            names = [name.strip() for names in _ASSIGNED.findall(text) for name in names.split(",")]
            forgotten = "".join(
                f"{name} = unknown(); "
                for name in names
                if name.isidentifier() and not iskeyword(name)
            )
            lines[span] = [f"{forgotten}pass", *[""] * (len(lines[span]) - 1)]
        else:
            interpreter.run(tree)
            return


def _statement_at(lines: list[str], line: int) -> slice:
    """Return the lines from one that is not indented up to the next."""
    starts = [at for at, text in enumerate(lines) if _STATEMENT.match(text)]
    first = max((at for at in starts if at < line), default=0)
    return slice(first, min((at for at in starts if at >= line), default=len(lines)))


def _call_the_rest(interpreter: Interpreter) -> None:
    """In a module that only defines functions, call those that no other one names."""
    own = [
        (value, node)
        for value in interpreter.scope.names.values()
        if value.definition and value.definition.scope is interpreter.scope
        if isinstance(node := value.definition.node, ast.FunctionDef)
        and node not in interpreter.called
    ]
    named = {name for _, node in own for name in names_read_in(node)}
    for value, node in own:
        if node.name not in named:
            before = len(interpreter.record.scores)
            with interpreter.attempt(node.lineno):
                interpreter.call(value, [], {}, interpreter.place(node.lineno))
            if node.args.args and len(interpreter.record.scores) > before:
                interpreter.complete = False  # its caller may hold other rows back
