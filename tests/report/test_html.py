from base64 import b64decode
from xml.etree import ElementTree

import pytest

from protocol.report import render
from tests.report.made_up import AWKWARD, study
from tests.report.programs import open_in_chromium
from tests.report.reading import Page

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def html():
    return render(study(AWKWARD[1:3], AWKWARD, status="exploratory"), "html")


def test_the_page_opens_with_the_finding_and_holds_every_figure(html):
    page = Page(html.partition("<body>")[2])
    assert page.text.strip().startswith("Of 18 planned comparisons")
    assert [
        attributes["id"].removeprefix("figure-") for tag, attributes in page.tags if tag == "figure"
    ] == [
        *("differences", "seeds", "shuffled-labels", "validation", "trials", "fit-times"),
        *("ranks", "confusion", "roc", "calibration", "timeline"),
    ]


def test_the_page_loads_and_runs_nothing(html):
    tags = Page(html).tags
    assert not {"script", "iframe", "object", "embed"} & {tag for tag, _ in tags}
    links = [value for _, each in tags for key, value in each.items() if key in ("src", "href")]
    assert links and all(link.startswith(("data:", "#")) for link in links)
    assert "url(" not in html and "@import" not in html


def test_figures_hold_names_and_the_status_as_text(html):
    images = [each["src"].partition(",")[2] for tag, each in Page(html).tags if tag == "img"]
    texts = [set(ElementTree.fromstring(b64decode(image)).itertext()) for image in images]
    assert all(any("Status: exploratory" in line for line in each) for each in texts)
    assert {"<script>alert(1)</script>", "#1 $x$ \\input{x}", "模型一"} <= texts[0]
    assert "_two\\nlines~^\"'" in texts[4], "a legend keeps a name that starts with an underscore"


def test_chromium_opens_the_page_with_nothing_on_its_console(html, tmp_path):
    dom, console = open_in_chromium(html, tmp_path)
    assert "<script>alert(1)</script>" in Page(dom).text
    assert console == []


def test_the_console_check_sees_a_message(html, tmp_path):
    _, console = open_in_chromium(html.replace("</main>", "<script>1</script></main>"), tmp_path)
    assert console
