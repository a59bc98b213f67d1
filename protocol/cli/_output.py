"""Results to standard output or a file, and their notes to standard error."""

import io
import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from protocol.core._files import write_file

if TYPE_CHECKING:
    from protocol.study._results import Results


def show(
    results: "Results",
    format: str | None,
    output: Path | None = None,
    table: str | None = None,
    style: str = "interval",
) -> None:
    from protocol.report import format_for, notes_text

    format = format or (format_for(output) if output else "text")
    if output is not None:
        write_file(output, results._render(format, table=table, style=style))
        return
    terminal = sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if terminal or "COLUMNS" in os.environ else None
    color = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text = results._render(format, table=table, style=style, width=width, color=color, notes=False)
    if not terminal and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as in a saved file, whatever the locale
    sys.stdout.write(text)
    sys.stdout.flush()
    if format in ("text", "csv") and len(results.notes):
        sys.stderr.write("\n" + notes_text(results.notes, width).rstrip("\n") + "\n")
