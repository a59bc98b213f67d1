"""Results to standard output or a file, and their notes to standard error."""

import io
import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from protocol.core._files import write_file

if TYPE_CHECKING:
    from protocol.report import Presentation
    from protocol.report._validation import Validation
    from protocol.study._results import Results


def show(
    results: "Results",
    format: str | None,
    asked: "Presentation",
    output: Path | None = None,
    table: str | None = None,
) -> None:
    from protocol.report import notes_text

    format = _format(format, output)
    _deliver(partial(results._render, format, table=table, asked=asked, notes=bool(output)), output)
    if output is None and format in ("text", "csv") and len(results.notes):
        sys.stderr.write("\n" + notes_text(results.notes, _terminal()[0]).rstrip("\n") + "\n")


def show_validation(
    scores: "Validation",
    format: str | None = None,
    output: Path | None = None,
    table: str | None = None,
) -> None:
    from protocol.report._validation import validation_report

    _deliver(partial(validation_report, scores, _format(format, output), table), output)


def show_first_screen(results: "Results", comparisons: bool) -> None:
    from protocol.report import screen

    width, color = _terminal()
    content, rest = results._content, results._rest
    text, notes = screen(content, rest, width=width, color=color, comparisons=comparisons)
    _write(text)
    sys.stderr.write(f"\n{notes}")


def _format(format: str | None, output: Path | None) -> str:
    from protocol.report import format_for

    return format or (format_for(output) if output else "text")


def _deliver(render: Callable[..., str], output: Path | None) -> None:
    width, color = (None, False) if output else _terminal()
    text = render(width=width, color=color)
    if output:
        write_file(output, text)
    else:
        _write(text)


def _terminal() -> tuple[int | None, bool]:
    """Return the width of standard output, if it has one, and whether it shows colours."""
    terminal = sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if terminal or "COLUMNS" in os.environ else None
    return width, terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _write(text: str) -> None:
    if not sys.stdout.isatty() and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as in a saved file, whatever the locale
    sys.stdout.write(text)
    sys.stdout.flush()
