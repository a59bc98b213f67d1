"""Run the code in the README and the manual, page by page, and follow their links.

A `python` block runs; a block that starts with a file's name is written to that file; the
`protocol` lines of an `sh` block are commands, and a `paper.tex` is compiled. The audit's page
shows fragments, which cannot run.
"""

import re
import shlex
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from protocol.cli._app import build
from protocol.search import Workers
from tests.report.programs import compiled
from tests.study.toys import Cut, study_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(python|py|latex|toml|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
    )


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and page.name != "audit.md"],
    ids=lambda p: p.name,
)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("protocol.study.steps._order.Workers", lambda *_, **__: Workers())
    if page.name == "report.md":
        study_of("runs/paper", {"a": Cut(0), "b": Cut(1)}).run()
    names = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        elif named := re.match(r"[#%] (\w+\.\w+)\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")
        elif language == "sh":
            for words in (shlex.split(line, comments=True) for line in code.splitlines()):
                if words[:1] == ["protocol"]:
                    done = CliRunner().invoke(build(), words[1:], catch_exceptions=False)
                    assert done.exit_code == 0, done.output
    if Path("paper.tex").exists():
        assert "Overfull" not in compiled(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_of_a_page_leads_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        file, _, anchor = target.partition("#")
        path = page.parent / file if file else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in slugs, target
