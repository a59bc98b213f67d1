"""Find in a source file the modules that it may run."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from protocol.study.identity._live_code import MUTATORS
from protocol.study.identity._syntax import parsed

# With these a file can reach code that it does not name.
_DYNAMIC = {
    *("__import__", "__subclasses__", "exec", "import_module", "instantiate", "iter_modules"),
    *("locate", "resolve_name", "run_module", "run_path", "spec_from_file_location"),
    "walk_packages",
}


@dataclass(frozen=True)
class Imports:
    """Dotted names, each of a module or of something inside one.

    `used` are those that the code works with: if one is a package, any file of it may be reached.
    `changed` are those that it assigns to. `guessed` are its strings, if it imports by name.
    `absolute` are the top-level packages that it names.
    """

    imported: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    guessed: set[str] = field(default_factory=set)
    absolute: set[str] = field(default_factory=set)


@lru_cache(maxsize=1024)
def imports_of(source: bytes, package: str) -> Imports:
    """Read a file that lies in `package`, which is empty for a file on its own."""
    found, bound = Imports(), dict[str, set[str]]()
    nodes = list(ast.walk(parsed(source) or ast.Pass()))
    for node in nodes:
        for name, alias, target in _imported(node, package):
            (found.used if alias == "*" else found.imported).add(name)
            bound.setdefault(alias, set()).add(target)
            if not getattr(node, "level", 0):
                found.absolute.add(name.partition(".")[0])

    def meanings(node: ast.AST) -> set[str]:
        if isinstance(node, ast.Attribute):
            return {f"{each}.{node.attr}" for each in meanings(node.value)}
        if isinstance(node, ast.Subscript):
            return meanings(node.value)
        return bound.get(node.id, set()) if isinstance(node, ast.Name) else set()

    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and node not in inner:
            found.used.update(names := meanings(node))
            is_store = isinstance(node.ctx, ast.Store) and not isinstance(node, ast.Name)
            if is_store or getattr(node, "attr", None) in MUTATORS:
                found.changed.update(names)
    words = {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}
    if not _DYNAMIC.isdisjoint(words | {name.rpartition(".")[2] for name in found.imported}):
        found.used.add(package.partition(".")[0])
        texts = (node.value for node in nodes if isinstance(node, ast.Constant))
        names = {text.removesuffix(".py") for text in texts if isinstance(text, str)}
        found.guessed.update(name for name in names if name.replace(".", "_").isidentifier())
    return found


def _imported(node: ast.AST, package: str) -> Iterator[tuple[str, str, str]]:
    """Yield what a statement imports, the name that it binds, and what that name stands for."""
    if isinstance(node, ast.Import):
        for each in node.names:
            top = each.name.partition(".")[0]
            yield each.name, each.asname or top, each.name if each.asname else top
    elif isinstance(node, ast.ImportFrom):
        above = package.rsplit(".", node.level - 1)[0] if node.level else None
        for each in node.names:
            name = ".".join(filter(None, (above, node.module, each.name.strip("*"))))
            yield name, each.asname or each.name, name
