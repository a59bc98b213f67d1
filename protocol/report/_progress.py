"""Tell the user, on standard error, what is going on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from protocol.report._escape import terminal_safe


def say(message: str) -> None:
    if sys.stderr is not None:
        print("\n".join(map(terminal_safe, message.split("\n"))), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of the work done and its total, which draws a bar on a terminal only."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
