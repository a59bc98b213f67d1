"""Look up a file that the program does not find in a folder, by its name."""

import inspect
import os
import re
import sys
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote, urlsplit

_READERS = re.compile(
    r"(read|load|scan)_?\w*|open|genfromtxt|fromfile|imread|ExcelFile|ZipFile|File|exists|is_?file"
)
_KEYWORDS = ("filepath_or_buffer", "file", "filename", "fname", "path", "io", "source")
Arguments = tuple[Any, tuple[Any, ...], dict[str, Any]]


class DataFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._said: set[str] = set()

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for file in sorted(self._folder.rglob("*")):
            if file.is_file():
                files[file.name.casefold()].append(file)
        return files

    def redirected(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        """Return the same call, or one that reads from the folder. Nothing is written there."""
        plain = inspect.isroutine(function) or isinstance(function, type)
        if not (plain and _READERS.fullmatch(name := getattr(function, "__name__", ""))):
            return function, args, kwargs
        owner = getattr(function, "__self__", None)
        modes = [kwargs.get("mode"), *args[not isinstance(owner, Path) :][:1]]
        if any(
            isinstance(mode, str) and re.fullmatch("[rbt]*[wax+][bt+]*", mode) for mode in modes
        ):
            return function, args, kwargs
        if isinstance(owner, Path):
            return getattr(self._found(owner), name), args, kwargs
        if args:
            return function, (self._found(args[0]), *args[1:]), kwargs
        return (
            function,
            args,
            {k: self._found(v) if k in _KEYWORDS else v for k, v in kwargs.items()},
        )

    def _found(self, wanted: Any) -> Any:
        """Of several files with the name, take the one whose folders agree furthest."""
        if not isinstance(wanted, str | PurePath) or os.path.exists(wanted):  # noqa: PTH110
            return wanted
        text = str(wanted)
        text = unquote(urlsplit(text).path) if text.startswith(("http:", "https:")) else text
        parts = re.split(r"[/\\]+", text.casefold())[::-1]

        def agreement(file: Path) -> int:
            own = [part.casefold() for part in reversed(file.parts)]
            return len(os.path.commonprefix([own, parts]))

        files = self._by_name.get(parts[0], [])
        best = [file for file in files if agreement(file) == max(map(agreement, files))]
        if len(best) > 1:
            self._say(
                f"{wanted} could be any of {', '.join(map(str, best))}. Name a smaller folder."
            )
        if len(best) != 1:
            return wanted
        self._say(f"reading {best[0]} for {wanted}.")
        return type(wanted)(best[0])

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            print(f"protocol audit --data: {text}", file=sys.stderr)
