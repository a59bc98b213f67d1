"""Run pdflatex and Chromium on a report. Where they are missing, only CI fails."""

import os
import shutil
import subprocess

import pytest


def program(*names):
    for name in names:
        if found := shutil.which(name):
            return found
    reason = f"{names[0]} is not installed"
    return pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)


def compile_latex(fragment, folder, preamble=r"\documentclass{article}"):
    """Compile a fragment in an article that loads only booktabs, and return the log."""
    (folder / "table.tex").write_text(fragment, encoding="utf-8")
    (folder / "paper.tex").write_text(
        preamble + r"\usepackage{booktabs}"
        r"\begin{document}\listoftables\input{table}\end{document}",
        encoding="utf-8",
    )
    return compiled(folder)


def compiled(folder):
    """Compile a folder's paper.tex, and return the log."""
    options = ["-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"]
    for _ in range(2):  # the second run reads the captions back
        done = subprocess.run(
            [program("pdflatex"), *options, "paper.tex"], cwd=folder, capture_output=True
        )
        log = (folder / "paper.log").read_text(encoding="utf-8", errors="replace")
        assert done.returncode == 0, log[-2000:]
    return log


def open_in_chromium(html, folder):
    """Return the page as the browser holds it, and the messages on its console."""
    page = folder / "report.html"
    page.write_text(html, encoding="utf-8")
    command = [
        program("chromium", "chromium-browser", "google-chrome"),
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        *(f"--user-data-dir={folder / 'profile'}", "--enable-logging=stderr", "--dump-dom"),
        page.as_uri(),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180, check=True)
    return done.stdout, [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
