"""Put probes into the user's own modules as they are imported."""

import site
import sysconfig
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from sys import builtin_module_names, stdlib_module_names
from types import CodeType, ModuleType

from protocol.audit.program._compile import Compiler


class _Loader(SourceFileLoader):
    """Compiles from source every time, so that no probe gets into a cached file."""

    compiler: Compiler

    def get_code(self, fullname: str) -> CodeType:
        return self.compiler.module(self.get_data(self.path), self.path)


class OwnModules:
    """Finds source modules that lie outside the standard library and the installed packages."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        installed = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
        self._installed = [Path(folder) for folder in installed]
        self._foreign = {"protocol", *builtin_module_names, *stdlib_module_names}

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if package in self._foreign:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.origin is None or type(spec.loader) is not SourceFileLoader:
            return None
        file = Path(spec.origin)
        if {"site-packages", "dist-packages"} & set(file.parts) or any(
            file.is_relative_to(folder) for folder in self._installed
        ):
            self._foreign.add(package)
            return None
        spec.loader = loader = _Loader(name, spec.origin)
        loader.compiler = self._compiler
        return spec
