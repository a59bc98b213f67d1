"""Find the program's own modules."""

from contextlib import suppress
from pathlib import Path

from protocol.audit._catalogue import UNDERSTOOD


def own_module(name: str, level: int, importer: Path, program: Path) -> Path | None:
    """Return the file of a module that lies beside the program or one folder above it."""
    if name.partition(".")[0] in UNDERSTOOD:
        return None
    for folder in importer.parents[level - 1 : level] if level else program.parents[:2]:
        stem = folder.joinpath(*name.split("."))
        for file in (Path(f"{stem}.py"), stem / "__init__.py"):
            with suppress(OSError):
                if file.is_file() and file != importer:
                    return file
    return None
