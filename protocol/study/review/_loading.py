"""Get at the classes and functions that a record names. This runs the given code.

Of a script or notebook only the statements that define them are run, and never its own study.
"""

import ast
import linecache
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import FunctionType

from protocol.core._installed import is_in_python
from protocol.sealing import separate_history
from protocol.study.identity._local_code import is_local, roots_in
from protocol.study.identity._outline import LAMBDA, LOCALS, Outline, node_digest, pruned
from protocol.study.identity._reader import name_of
from protocol.study.plan._importing import find
from protocol.study.review._code import Code, Match, source_of

_STUDIES = {"Study", "seal"}


class Unbuildable(Exception):
    """Says why something cannot be made from the record and the given code."""


@contextmanager
def importable(matches: Iterable[Match], home: Path) -> Iterator[None]:
    """Let the given packages be the ones that are imported, with a history that is thrown away."""
    roots = {name: root for each in matches for name, root in each.roots.items()}
    path, cache, known = list(sys.path), sys.dont_write_bytecode, os.environ.get("PROTOCOL_HOME")

    def unload() -> dict[str, object]:
        own = [it for it in sys.modules if it.partition(".")[0] in roots and is_local(it)]
        return {name: sys.modules.pop(name) for name in own}

    others = unload()
    for name, root in roots.items():  # before any other copy, and otherwise behind the libraries
        copies = (at for at, place in enumerate(sys.path) if _holds(Path(place), name))
        sys.path.insert(next(copies, len(sys.path)), str(root.resolve()))
    sys.dont_write_bytecode, os.environ["PROTOCOL_HOME"] = True, str(home)
    try:
        with separate_history(home):
            yield
    finally:
        unload()
        vars(sys)["modules"].update(others)
        sys.path[:], sys.dont_write_bytecode = path, cache
        os.environ.pop("PROTOCOL_HOME")
        os.environ.update({} if known is None else {"PROTOCOL_HOME": known})


def _holds(place: Path, package: str) -> bool:
    """Tell a folder with another copy of a package from a library that shares a file's name."""
    is_own = package not in sys.stdlib_module_names and (place / package).is_dir()
    return (is_own or not is_in_python(str(place))) and bool(roots_in(place, package))


class Loader:
    """Finds code by the name that `name_of` gave it. `named` is all that one model asks for."""

    def __init__(self, code: Code | None, match: Match, named: Iterable[str]) -> None:
        self._code, self._match, self._named = code, match, list(named)
        self._globals: dict[str, dict[str, object]] = {}

    def load(self, name: str, syntax: str | None, closure: Mapping[str, object]) -> object:
        for module, file in self._match.scripts.items():
            if name.startswith(f"{module}."):
                names, own = self._script(module, file), name.removeprefix(f"{module}.")
                if "<" in own:
                    return self._unnamed(file, names, own, syntax, closure)
                first, *rest = own.split(".")
                return reduce(getattr, rest, names[first])
        if name.startswith("__main__."):
            raise Unbuildable(f"the source of {name.partition('.')[2]} is not on record")
        for file, own in self._files(name):
            if "<" in own:
                names = find(f"{file}:__dict__", Path())
                return self._unnamed(file, names, own, syntax, closure)
            return find(f"{file}:{own}", Path())
        return _installed(name)

    def _files(self, name: str) -> Iterator[tuple[Path, str]]:
        """Yield the given files that define a name, which leaves out private modules."""
        package = name.partition(".")[0]  # a file that is named like a library got a further "_"
        for top in {package, package.rstrip("_")} & self._match.roots.keys():
            assert self._code
            root = self._match.roots[top]
            (place,) = roots_in(root, top)
            for file in [place] if place.is_file() else sorted(place.rglob("*.py")):
                parts = file.relative_to(root).with_suffix("").parts[1:]
                module = ".".join([package, *(it for it in parts if not it.startswith("_"))])
                own = name.removeprefix(f"{module}.")
                first = own.partition(".")[0]
                if own != name and (first == LAMBDA or self._code.outline(file).definitions(first)):
                    yield file, own

    def _script(self, module: str, file: Path) -> dict[str, object]:
        if module not in self._globals:
            assert self._code
            outline, prefix = self._code.outline(file), f"{module}."
            wanted = [it.removeprefix(prefix) for it in self._named if it.startswith(prefix)]
            nodes = [(name, it) for name in wanted for it in _nodes(outline, name)]
            roots = [name.partition(".")[0] for name in wanted if "<" not in name]
            nodes += [(name, it) for name in roots for it in outline.statements(name)]
            body = pruned(outline.body, {*roots, *outline.needed(nodes)})
            _refuse_studies(outline, body, file)
            names = self._globals[module] = {"__name__": module}
            names |= {} if file.suffix == ".ipynb" else {"__file__": str(file.resolve())}
            sys.path.append(str(file.resolve().parent))
            _run(outline, body, file, names)
        return self._globals[module]

    def _unnamed(
        self,
        file: Path,
        names: dict[str, object],
        name: str,
        syntax: str | None,
        closure: Mapping[str, object],
    ) -> object:
        """Make a lambda, or what a function defines, without calling that function."""
        assert self._code
        outline, short = self._code.outline(file), name.rpartition(".")[2]
        nodes = {node_digest(it): it for it in _nodes(outline, name)}
        if (node := nodes.get(syntax or "")) is None and len(nodes) != 1:
            raise Unbuildable(f"the record does not tell which {name} of {file} it had")
        node = node or next(iter(nodes.values()))
        (maker,) = ast.parse(f"def maker({', '.join(closure)}): pass").body
        assert isinstance(maker, ast.FunctionDef)
        result = node if isinstance(node, ast.Lambda) else ast.Name(short, ast.Load())
        maker.name = name.rpartition(LOCALS)[0] or LAMBDA
        maker.body = [*([node] if isinstance(node, ast.stmt) else []), ast.Return(result)]
        defined: dict[str, object] = {}
        _run(outline, [ast.fix_missing_locations(maker)], file, names, defined)
        function = defined[maker.name]
        assert callable(function)
        if isinstance(made := function(**closure), FunctionType):
            made.__qualname__ = name
        return made


def _nodes(outline: Outline, name: str) -> list[ast.AST]:
    name, _, syntax = name.partition(" ")
    if not name.endswith(LAMBDA):
        return list(outline.definitions(name))
    return [it for it in outline.lambdas() if node_digest(it).startswith(syntax)]


def _refuse_studies(outline: Outline, body: list[ast.stmt], file: Path) -> None:
    nodes = [node for each in body for node in ast.walk(each)]
    modules = [getattr(it, "module", None) or getattr(it, "name", None) for it in nodes]
    words = {getattr(it, "attr", None) or getattr(it, "name", None) for it in nodes}
    if "protocol" in modules and words & _STUDIES:
        raise Unbuildable(f"its code reads a value that comes from the study in {file}")


def _run(
    outline: Outline,
    body: list[ast.stmt],
    file: Path,
    names: dict[str, object],
    defined: dict[str, object] | None = None,
) -> None:
    """Run statements of a file as they would run in it, from its folder and without arguments."""
    imports = [it for it in outline.body if isinstance(it, ast.Import | ast.ImportFrom)]
    future = [it for it in imports if getattr(it, "module", None) == "__future__"]
    # Python compiles a call on an imported name in a way of its own, also if the import never runs.
    unused: list[ast.stmt] = [it for it in imports if it not in future]
    never = ast.fix_missing_locations(ast.If(ast.Constant(False), unused or [ast.Pass()], []))
    tree, place = ast.Module([*future, never, *body], []), str(file.resolve())
    if file.suffix == ".ipynb":  # the cells need one text, in which their functions can be found
        text, place = source_of(file).decode(), f"<{place}>"
        linecache.cache[place] = len(text), None, text.splitlines(keepends=True), place
    arguments, sys.argv = sys.argv, [str(file)]
    try:
        with chdir(file.parent), redirect_stdout(sys.stderr):
            exec(compile(tree, place, "exec", dont_inherit=True), names, defined)
    finally:
        sys.argv = arguments


def _installed(name: str) -> object:
    parts = name.split(".")
    import_module(parts[0])
    for end in range(2, len(parts)):
        with suppress(ImportError):
            import_module(".".join(parts[:end]))
    # The name leaves out private modules, so it need not be a path to its object.
    for title, module in sorted(sys.modules.items()):
        for start in range(1, len(parts)) if title.partition(".")[0] == parts[0] else ():
            with suppress(AttributeError, KeyError, TypeError):
                found = reduce(getattr, parts[start + 1 :], vars(module)[parts[start]])
                if name_of(found) == name:
                    return found
    return reduce(getattr, parts[1:], sys.modules[parts[0]])
