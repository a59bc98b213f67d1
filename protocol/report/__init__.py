"""Tables of results to text, Markdown, LaTeX, HTML, CSV, JSON and figures.

Importing this folder loads neither pandas, Jinja nor Matplotlib.
"""

from protocol.report._content import Content
from protocol.report._document import TABLES
from protocol.report._escape import terminal_safe
from protocol.report._presentation import STYLES, Presentation
from protocol.report._render import (
    FORMATS,
    figure,
    format_for,
    notebook_html,
    render,
    screen,
    write_figures,
)
from protocol.report.formats._text import frame_text, notes_text

__all__ = [
    "FORMATS",
    "STYLES",
    "TABLES",
    "Content",
    "Presentation",
    "figure",
    "format_for",
    "frame_text",
    "notebook_html",
    "notes_text",
    "render",
    "screen",
    "terminal_safe",
    "write_figures",
]
