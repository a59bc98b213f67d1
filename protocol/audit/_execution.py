"""What the auditing process asks of the process that runs the program."""

from dataclasses import dataclass
from pathlib import Path

from protocol.audit._place import Place


@dataclass(frozen=True)
class Shuffle:
    """A rerun in which the columns `labels`, each named by place and serial, are shuffled."""

    labels: frozenset[tuple[Place, int]]
    seed: int


@dataclass(frozen=True)
class Program:
    """A script or a notebook, and how to audit it."""

    path: str
    args: tuple[str, ...] = ()
    timeout: float | None = None
    groups: str | None = None
    keep_going: bool = False
    data: Path | None = None

    @property
    def start(self) -> Place:
        return Place(str(Path(self.path).absolute()), 1)


@dataclass(frozen=True)
class Execution:
    """One run of a program. All that the run leaves for the audit goes in `folder`."""

    program: Program
    folder: Path
    shuffle: Shuffle | None = None

    @property
    def log(self) -> Path:
        return self.folder / "events"

    @property
    def failures(self) -> Path:
        """Return the log of where and why the program raised."""
        return self.folder / "failures"


def is_notebook(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".ipynb"
