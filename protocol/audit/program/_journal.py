"""Undo a rerun's writes, so that no model or table made from shuffled labels stays behind."""

import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR


def keep_journal(folder: Path) -> None:
    """From now on, save a copy in `folder` of each file before Python first changes it."""
    seen: set[Path] = set()

    def save(name: object) -> None:
        if not isinstance(name, str | bytes | os.PathLike):
            return
        path = Path(os.fsdecode(name)).resolve()
        if path in seen or path.is_relative_to(folder) or (path.exists() and not path.is_file()):
            return
        seen.add(path)
        copy = folder / f"saved-{os.getpid()}-{len(seen)}"
        if path.exists():
            shutil.copy2(path, copy)
        with (folder / "journal").open("a", encoding="utf-8") as journal:
            journal.write(json.dumps([str(path), str(copy)]) + "\n")

    def watch(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and args[2] & _WRITING or event == "os.remove":
            changed = args[:1]
        elif event == "os.rename":
            changed = args[:2]
        else:
            return
        for name in changed:
            with suppress(OSError):
                save(name)

    sys.addaudithook(watch)


def undo_writes(folder: Path) -> None:
    """Put back the files that the journal in `folder` lists, and remove those that are new."""
    journal = folder / "journal"
    lines = journal.read_text(encoding="utf-8").splitlines() if journal.exists() else []
    for line in reversed(lines):
        with suppress(OSError, ValueError):
            path, copy = map(Path, json.loads(line))
            if copy.exists():
                shutil.copy2(copy, path)
            else:
                path.unlink()
