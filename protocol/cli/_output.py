"""Results to standard output or a file, and their notes to standard error."""

import io
import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from protocol.core._files import write_file

if TYPE_CHECKING:
    from protocol.report._validation import Validation
    from protocol.study._results import Results


def show(
    results: "Results | Validation",
    format: str | None,
    output: Path | None = None,
    table: str | None = None,
    style: str = "interval",
) -> None:
    from protocol.report import format_for, notes_text
    from protocol.report._validation import Validation, validation_report

    def rendered(width: int | None = None, color: bool = False) -> str:
        if isinstance(results, Validation):
            return validation_report(results, chosen, table, width, color)
        notes = output is not None
        return results._render(
            chosen, table=table, style=style, width=width, color=color, notes=notes
        )

    chosen = format or (format_for(output) if output else "text")
    if output is not None:
        write_file(output, rendered())
        return
    terminal = sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if terminal or "COLUMNS" in os.environ else None
    color = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text = rendered(width, color)
    if not terminal and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as in a saved file, whatever the locale
    sys.stdout.write(text)
    sys.stdout.flush()
    if not isinstance(results, Validation) and chosen in ("text", "csv") and len(results.notes):
        sys.stderr.write("\n" + notes_text(results.notes, width).rstrip("\n") + "\n")
