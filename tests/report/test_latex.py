import re
from itertools import combinations

import pytest

from protocol.report import Presentation, render
from protocol.report.formats._latex_escape import FALLBACK, latex_safe
from tests.report.made_up import AWKWARD, MODELS, large_study, study, with_failure
from tests.report.programs import compile_latex

NAMES = [*AWKWARD, "long_name" * 8, "W" * 60, "很长的名字" * 5, "Ελληνικά 🙂 \u0301x"]
STUDIES = {
    "small": lambda: with_failure(study(metrics=("log_loss", "mcc")), "vote", "forest"),
    "large": large_study,
    "awkward": lambda: study(NAMES[-8:], NAMES[::-1]),
    "all-pairs": lambda: study(pairs=list(combinations(MODELS, 2)), status="exploratory"),
}


@pytest.mark.parametrize("name", STUDIES)
def test_every_table_compiles_with_booktabs_alone_and_stays_on_the_page(name, tmp_path):
    content = STUDIES[name]()
    report = render(content, "latex", table="all") + render(
        content, "latex", asked=Presentation("plus-minus")
    )
    log = compile_latex(report, tmp_path)
    body = log.partition("(./table.tex")[2]
    assert body
    assert not re.findall(r"(?:Overfull|Float too large|Missing character).*", body)


def test_every_character_up_to_chinese_compiles(tmp_path):
    codes = [*range(0x530), *range(0x1E00, 0x2200), *range(0x4E00, 0x4E10), 0xD800, 0xFEFF]
    lines = [FALLBACK, *(latex_safe(f"a{chr(code)}b") for code in codes)]
    log = compile_latex("\n\n".join(lines), tmp_path)
    assert "Missing character" not in log


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        ("a_b 95% b&c #1", r"a\_b 95\% b\&c \#1"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("Mu\u0308ller í", r"M\"{u}ller \'{\i}"),
        ("a--b", "a-{}-b"),
        ("[1] λ", r"{[}1{]} $\lambda$"),
        ("模型", r"\unicodetext{模型}{U+6A21 U+578B}"),
    ],
)
def test_names_are_escaped(name, escaped):
    assert latex_safe(name) == escaped


def test_a_split_table_keeps_one_number_and_one_label():
    report = render(large_study(), "latex")
    assert report.count(r"\label{tab:scores}") == 1
    assert report.count(r"\addtocounter{table}{-1}") == report.count(r"\caption") - 1 > 0
