"""Read one script or notebook from start to end."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from protocol.audit._place import Place
from protocol.audit.program._source import read_cells
from protocol.audit.program._syntax import parse_leniently
from protocol.audit.static._checks import Suspicion, check
from protocol.audit.static._evidence import Evidence
from protocol.audit.static._interpreter import Interpreter
from protocol.audit.static._values import unknown
from protocol.errors import InputError

_ASSIGNED = re.compile(r"^\s*([\w, ]+?)\s*=(?!=)", re.MULTILINE)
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
        try:
            interpreter.run(parse_leniently(source))
        except SyntaxError as error:
            message = f"This is not valid Python ({error.msg}), and was skipped."
            skipped.append((interpreter.place(error.lineno or 1), message))
            interpreter.complete = interpreter.complete and not _MAY_SCORE.search(source)
            for names in _ASSIGNED.findall(source):
                interpreter.scope.names |= {name.strip(): unknown() for name in names.split(",")}
    if not any(score.kind != "possible" for score in interpreter.record.scores):
        _call_the_rest(interpreter)
    evidence = Evidence(interpreter.record)
    return Reading(check(evidence, complete=interpreter.complete), evidence, skipped)


def _call_the_rest(interpreter: Interpreter) -> None:
    """In a module that only defines functions, call those that no other one names."""
    own = [
        (value, node)
        for value in interpreter.scope.names.values()
        if value.definition and value.definition.scope is interpreter.scope
        if isinstance(node := value.definition.node, ast.FunctionDef)
        and node not in interpreter.called
    ]
    named = {each.id for _, node in own for each in ast.walk(node) if isinstance(each, ast.Name)}
    for value, node in own:
        if node.name not in named:
            before = len(interpreter.record.scores)
            with interpreter.attempt(node.lineno):
                interpreter.call(value, [], {}, interpreter.place(node.lineno))
            if node.args.args and len(interpreter.record.scores) > before:
                interpreter.complete = False  # its caller may hold other rows back
