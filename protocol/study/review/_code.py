"""Hold the given code against the digests on record. Nothing here runs or imports any of it."""

import ast
import json
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from protocol.core._programs import code_cells, files_in, parse_cell
from protocol.errors import InputError
from protocol.sealing import digest
from protocol.sealing._events import Json, Making, Script
from protocol.study.identity._definition import name_digests, table_digests
from protocol.study.identity._local_code import file_digest, package_digests, read_source, roots_in
from protocol.study.identity._outline import ADDED, LAMBDA, Outline
from protocol.study.identity._syntax import parsed
from protocol.study.review._subjects import Subject, code_names

_SOURCES = (".py", ".pyx", ".pxd", ".so", ".pyd", ".pyc")
_UNNAMED = {LAMBDA: "a lambda", ADDED: "the call that adds it"}
_MOST_NAMES = 8
AS_IT_RAN = "this record knows a script only as it ran, so use --rerun"


@dataclass
class Match:
    """Where a subject's code lies in the given folder, how it differs, and what cannot be told.

    `roots` are the folders from which its packages are imported, and `scripts` go by their modules.
    """

    places: list[str] = field(default_factory=list)
    roots: dict[str, Path] = field(default_factory=dict)
    scripts: dict[str, Path] = field(default_factory=dict)
    differences: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


class Code:
    """The folder that a reviewer gives. A file stands for the folder that it is in."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"There is no {path}. Give --code the folder with the study's code.")
        self.path = path if path.is_dir() else path.parent
        self._outlines: dict[Path, Outline] = {}

    def match(self, subject: Subject) -> Match:
        found, known = Match(), subject.known
        if known is None or known.code is None or known.definition is None:
            if subject.has_code:
                self._by_bytes(subject, found)
            return found
        files = {name: it for name, it in known.code.items() if name in known.definition.files}
        self._files(files, known.definition.files, found)
        for module, script in known.definition.scripts.items():
            if file := self._script(script, found):
                found.scripts[module] = file
            elif any(script.names.values()):
                lacking = f"no notebook has {_listed(list(script.names))}"
                found.differences.append(f"{script.place} is missing" if script.place else lacking)
        source = digest([files, [], []])
        is_whole = subject.by_syntax and files == known.code
        sources = (source, digest([source, files]))
        if not subject.is_pinned or (is_whole and subject.record["source"] not in sources):
            found.differences.append("the digests of its code are not those that were frozen")
        if not found.differences:
            self._making(subject.name, known.definition.making, found)
        return found

    @cached_property
    def plans(self) -> dict[Path, Json]:
        found = {}
        for file in (each for each in files_in(self.path) if each.suffix == ".toml"):
            with suppress(ValueError, OSError):
                found[file] = tomllib.loads(file.read_text("utf-8-sig"))
        return found

    def outline(self, file: Path) -> Outline:
        if file not in self._outlines:
            self._outlines[file] = Outline([parsed(source_of(file)) or ast.Pass()])
        return self._outlines[file]

    @cached_property
    def _all(self) -> list[Path]:
        files = (it for it in files_in(self.path) if it.name.endswith((*_SOURCES, ".ipynb")))
        return sorted(files, key=lambda it: len(it.parts))

    @cached_property
    def _programs(self) -> list[Path]:
        return [each for each in self._all if each.suffix.lower() in (".py", ".ipynb")]

    @cached_property
    def _folders(self) -> list[Path]:
        """The folders from which a package may be imported, the outermost first."""
        inside = (it for file in self._all for it in file.parents if it.is_relative_to(self.path))
        return sorted({*inside}, key=lambda it: (len(it.parts), it))

    def _roots(self, package: str) -> list[Path]:
        """Return the folders that hold a package, which may be the given folder itself."""
        above = [self.path.resolve().parent] * (self.path.resolve().stem == package)
        return [folder for folder in (*self._folders, *above) if roots_in(folder, package)]

    def _files(self, files: dict[str, str], names: dict[str, dict[str, str]], found: Match) -> None:
        for package in dict.fromkeys(map(_package, files)):
            own = [name for name in files if _package(name) == package]
            options = {
                root: [it for n in own for it in _file_differences(root, n, files[n], names[n])]
                for root in self._roots(package)
            }
            if not options:
                found.differences.append(f"{own[0] if len(own) == 1 else package} is missing")
                continue
            root = found.roots[package] = min(options, key=lambda each: len(options[each]))
            found.differences += options[root]
            count = f" ({len(own)} files)" * (len(own) > 1)
            found.places.append(f"{root / (package if count else own[0])}{count}")

    def _script(self, script: Script, found: Match) -> Path | None:
        """Compare the program that is most like a script on record, if there is one."""
        names, is_notebook = {k: it for k, it in script.names.items() if it}, script.place is None
        if unknown := _listed([name for name in script.names if name not in names]):
            found.unchecked.append(f"{unknown} had no source file when the study ran")
        options = {}
        for file in [it for it in self._programs if it.name == script.place] or self._programs:
            outline = self.outline(file)
            differences = _script_differences(outline, names, is_notebook)
            # A script may have been renamed, and is then known by its functions and classes.
            is_like = file.name == script.place or any(map(outline.definitions, names))
            adds = is_notebook and ADDED in names and outline.digests(ADDED)
            if names and (is_like or not differences or (adds and file.suffix == ".ipynb")):
                options[file] = differences
        if not options:
            return None
        file = min(options, key=lambda each: len(options[each]))
        found.places += [str(file)] * (str(file) not in found.places)
        found.differences += [f"in {file}, {_listed(options[file])}"] * bool(options[file])
        return file

    def _making(self, name: str, making: Making, found: Match) -> None:
        """Compare what gave a model its parameters. The record has them, so it may be absent."""
        if making.script and not self._script(making.script, found):
            found.unchecked.append(
                f"{making.script.place or 'the notebook'}, which made it, is not there"
            )
        options = {}
        for file, plan in self.plans.items() if making.table else ():
            with suppress(KeyError, TypeError, AttributeError):  # it is no plan with this model
                now = table_digests(plan["models"][name])
                keys = making.table | now
                options[file] = [key for key in keys if making.table.get(key) != now.get(key)]
        if options:
            file = min(options, key=lambda each: len(options[each]))
            found.places.append(str(file))
            found.differences += [f"in {file}, its `{key}` differs" for key in options[file]]
        elif len(making.table) > 1:
            found.unchecked.append("no plan there has its parameters")

    def _by_bytes(self, subject: Subject, found: Match) -> None:
        """The first release kept one digest: of whole packages, and of a script as it ran."""
        names = sorted(set(code_names(subject.record)))
        live = [it.partition(".")[2] for it in names if it.startswith("__main__.")]
        packages = {name.partition(".")[0] for name in names}
        found.roots = {it: roots[0] for it in sorted(packages) if (roots := self._roots(it))}
        for root in {root for package in packages for root in self._roots(package)}:
            if digest([package_digests(packages, root), [], []]) == subject.record.get("source"):
                found.roots = {it: root for it in packages if roots_in(root, it)}
                found.places = [str(roots_in(root, it)[0]) for it in sorted(found.roots)]
                return
        if live or any("<" in name for name in names):
            named = [name for name in live if not name.endswith(LAMBDA)]
            files = [it for it in self._programs if all(map(self.outline(it).definitions, named))]
            found.scripts = {"__main__": files[0]} if files and live else {}
            found.differences += [f"no script defines {_listed(named)}"] * (not files)
            is_rerun = "preprocess" in subject.record  # or it was fitted elsewhere
            found.unchecked.append(AS_IT_RAN if is_rerun else AS_IT_RAN.partition(",")[0])
        elif found.roots:
            places = " or ".join(str(roots_in(it, name)[0]) for name, it in found.roots.items())
            found.differences.append(
                f"{places}, or local code that it imports, has other bytes. This record has one "
                "digest of them all, in which comments count too"
            )
        else:
            found.differences.append(f"{self.path} has none of {_listed(names)}")


def source_of(file: Path) -> bytes:
    """Return a script, or the Python in a notebook's cells as one."""
    if file.suffix.lower() != ".ipynb":
        return file.read_bytes()
    cells = []
    with suppress(ValueError, KeyError, TypeError):  # then it defines nothing
        for cell in code_cells(json.loads(file.read_bytes())).values():
            with suppress(SyntaxError):
                cells.append(ast.unparse(parse_cell(cell)))
    return "\n".join(cells).encode()


def _package(file: str) -> str:
    return PurePosixPath(file).parts[0].partition(".")[0]


def _file_differences(root: Path, name: str, known: str, names: dict[str, str]) -> Iterator[str]:
    if ".." in PurePosixPath(name).parts or not (file := root / name).is_file():
        yield f"{root / name} is missing"
    elif all(file_digest(source := read_source(file), each) != known for each in (False, True)):
        now = name_digests(source)
        states = {
            it: "differs" if it in now else "is missing" for it in names if names[it] != now.get(it)
        }
        parts = _innermost(states | {it: "is new" for it in now if it not in names})
        if name.endswith(".py") and parsed(source) is None:
            yield f"{file} is not valid Python"
        else:
            yield f"in {file}, {_listed(parts)}" if parts else f"{file} differs"


def _script_differences(outline: Outline, names: dict[str, list[str]], cells: bool) -> list[str]:
    states = {}
    for name, known in names.items():
        forms = [outline.digests(name, docstrings) for docstrings in (False, True)]
        # A script has lambdas of its own, and a notebook may set a name again after the study.
        among = (cells or name in _UNNAMED) and any(set(known) <= set(each) for each in forms)
        if known not in forms and not among:
            states[_UNNAMED.get(name, name)] = "differs" if forms[0] else "is missing"
    return _innermost(states)


def _innermost(states: dict[str, str]) -> list[str]:
    """Name the method that differs rather than its class, and a missing class without its own."""
    owners = {name.rpartition(".")[0] for name in states}
    return [
        f"{name} {state}"
        for name, state in states.items()
        if not (state == "differs" and name in owners)
        if states.get(name.rpartition(".")[0], "differs") == "differs"
    ]


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more} more" * (more > 0)
