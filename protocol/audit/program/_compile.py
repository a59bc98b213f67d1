"""Compile the user's code with probes in it."""

import ast
import uuid
from types import CodeType
from typing import Any, TypeVar

from protocol.audit.program._probes import Probe, Switchboard
from protocol.audit.program._rewrite import Rewriter

Tree = TypeVar("Tree", bound=ast.AST)


class Compiler:
    """Probes are constants of the code, so the program's namespaces gain no name.

    A syntax tree can hold only plain constants. Each probe therefore stands in the tree as a
    unique string, which `link` replaces in the compiled code.
    """

    def __init__(self, board: Switchboard) -> None:
        self.board = board
        self._prefix = uuid.uuid4().hex
        self._probes: dict[str, Probe] = {}

    def module(self, source: bytes, file: str, keep_going: bool = False) -> CodeType:
        self.board.files.add(file)
        tree: Any = compile(source, file, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        try:
            rewriter = Rewriter(self.board, self._stand_in, file, None, 0)
            rewriter.visit(tree)
            tree.body = rewriter.forgiving(tree.body) if keep_going else tree.body
            ast.fix_missing_locations(tree)
            return self.link(compile(tree, file, "exec", dont_inherit=True))
        except RecursionError:  # an expression too deep to take probes still has to run
            return compile(source, file, "exec", dont_inherit=True)

    def rewrite(self, tree: Tree, file: str, cell: int, offset: int) -> Tree:
        """Add probes to `tree`, whose first line is `offset` lines into its cell."""
        Rewriter(self.board, self._stand_in, file, cell, offset).visit(tree)
        return ast.fix_missing_locations(tree)

    def link(self, code: CodeType) -> CodeType:
        return code.replace(co_consts=tuple(map(self._linked, code.co_consts)))

    def _linked(self, constant: object) -> object:
        if isinstance(constant, CodeType):
            return self.link(constant)
        return self._probes.get(constant, constant) if isinstance(constant, str) else constant

    def _stand_in(self, probe: Probe) -> ast.expr:
        name = f"{self._prefix} {id(probe)}"
        self._probes[name] = probe
        return ast.Constant(name)
