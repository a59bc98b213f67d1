"""Write any text so that pdfLaTeX sets it without a package."""

import re
import unicodedata
from itertools import groupby

from protocol.report._escape import code_points, one_line

# pdfLaTeX has no glyphs for Chinese and most other scripts. The source keeps the characters, and
# a document whose engine can set them defines this command to print its first argument.
FALLBACK = r"\providecommand{\unicodetext}[2]{[#2]\hspace{0pt}}"

# Unicode names Greek letters as TeX does, but for its spelling of lambda.
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_GREEK |= {letter: _GREEK[letter.lower()].capitalize() for letter in "ΓΔΘΛΞΠΣΦΨΩ"}
_MATHS = _GREEK | {"±": "pm", "×": "times", "≤": "leq", "≥": "geq", "≈": "approx", "→": "to"}
_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
_LETTERS |= {"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ı": "i"}
_SYMBOLS = {
    **{character: "\\" + character for character in "&%#_{}"},
    **{character: rf"$\{name}$" for character, name in _MATHS.items()},
    **{character: rf"\{name}{{}}" for character, name in _LETTERS.items()},
    "\\": r"\textbackslash{}",
    "$": r"\ensuremath{\$}",  # the text font's dollar is a bitmap in a small TeX installation
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": "{`}",
    # After a row's end, these would be read as arguments of the line break.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\u00a0": "~",
    "\u00b5": r"$\mu$",
    "\u2013": r"\textendash{}",
    "\u2014": r"\textemdash{}",
    "\u2018": "{`}",
    "\u2019": "{'}",
    "\u201c": "{``}",
    "\u201d": "{''}",
    "\u2212": "$-$",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=[^{]')(?=')|(?<=,)(?=,)")
_LONG_WORD = re.compile(r"\S{21,}")
_BREAK = "\u200b"


def latex_safe(text: object) -> str:
    """Escape a text; a very long word gets places at which a line may break."""
    parts = []
    for known, run in groupby(
        _breakable(text), key=lambda character: _character(character) is not None
    ):
        characters = "".join(run)
        if known:
            parts += [_character(character) or "" for character in characters]
        else:
            parts.append(rf"\unicodetext{{{characters}}}{{{code_points(characters)}}}")
    return _LIGATURE.sub("{}", "".join(parts))


def printed_words(text: object) -> list[str]:
    """Return about what `latex_safe` puts on the page, in the pieces that no line break splits."""
    shown = "".join(
        character if _character(character) else f"[{code_points(character)}]{_BREAK}"
        for character in _breakable(text)
    )
    return re.split(f"(?<= )|{_BREAK}", shown)


def _breakable(text: object) -> str:
    plain = unicodedata.normalize("NFC", one_line(text))
    return _LONG_WORD.sub(lambda word: _BREAK.join(re.findall(".{1,6}", word[0])), plain)


def _character(character: str) -> str | None:
    if character == _BREAK:
        return r"\hspace{0pt plus 1pt}"
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii():
        return character
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        accent = _ACCENTS[accents[0]]
        dotless = base in "ij" and accent not in "dc"
        return "\\" + accent + ("{\\" if dotless else "{") + base + "}"
    return None
