"""Any text as LaTeX that pdflatex sets with no package, and an upper estimate of its width."""

import re
import unicodedata
from functools import cache

from anyascii import anyascii
from pylatexenc.latexencode import unicode_to_latex


def _between(first: str, last: str) -> set[str]:
    return set(map(chr, range(ord(first), ord(last) + 1)))


# pylatexenc knows more, but with commands from packages, or from math mode. A test compiles all of these.
_ACCENTED = _between("\u00a1", "\u017e") - set("\u0149\u00b8")
_GREEK = _between("\u0391", "\u03ce") - {"\u03a2"} | set("\u0386\u0388\u0389\u038a\u038c\u038e\u038f\u03d1\u03d5\u03f5")
_RAISED_AND_LOWERED = _between("\u2074", "\u208e") | {"\u2070"}
_PUNCTUATION = _between("\u2012", "\u2015") | set("\u2018\u2019\u201a\u201c\u201d\u201e\u2039\u203a†‡•…‰")
_SIGNS = set("€₡₤₦₩₫₱฿№™℃←↑→↓↔⇒∂∑\u2212√∞≈≠≡≤≥")
SET_AS_WRITTEN = _between(" ", "~") | _ACCENTED | _GREEK | _RAISED_AND_LOWERED | _PUNCTUATION | _SIGNS

_ONLY_IN_T1 = set('"«»ÐÞðþĄąĐđĘęĦħĮįŊŋŲų\u201a\u201e\u2039\u203a')  # LaTeX's default font encoding lacks them
_ASCII = {
    '"': r"\textquotedbl",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # at the start of a row, these two would be read as options of the line break before
    "*": "{*}",
}
_JOINED = re.compile(r"([-',])(?=\1)")  # pairs that TeX would set as one dash or quotation mark

# Computer Modern's widths in ems, each the widest of its class.
_WIDTHS = {
    **dict.fromkeys(" .,:;!'il[]|", 0.34),
    **dict.fromkeys("-()fjrstI", 0.4),
    **dict.fromkeys("0123456789acegz/$*_?", 0.5),
    **dict.fromkeys("bdhknopquvxy", 0.56),
    **dict.fromkeys("m%#", 0.84),
    **dict.fromkeys("MW", 1.03),
    **dict.fromkeys("©®…‰∑\u0386\u0388\u0389\u038c\u038e\u038f", 1.35),
}
_OTHER_ASCII_WIDTH = 0.79
_OTHER_WIDTH = 1.1


def spelt_out(text: str) -> str:
    """On one line, with what pdflatex has no letters for, such as Cyrillic, Chinese or emoji, in Latin ones."""
    letters = " ".join(unicodedata.normalize("NFC", text).split())
    return "".join(letter if letter in SET_AS_WRITTEN else _in_ascii(letter) for letter in letters)


def _in_ascii(letter: str) -> str:
    return "".join(filter(str.isprintable, anyascii(letter)))


@cache
def _command(letter: str) -> str:
    command = _ASCII.get(letter) or str(unicode_to_latex(letter, unknown_char_warning=False))
    return rf"{{\fontencoding{{T1}}\selectfont{command}}}" if letter in _ONLY_IN_T1 else command


def escaped(text: str) -> str:
    """`text` has been `spelt_out`."""
    return _JOINED.sub(r"\1{}", "".join(map(_command, text)))


def ems(text: str) -> float:
    """The most that it is wide."""
    return sum(map(_width, text))


@cache
def _width(letter: str) -> float:
    base = unicodedata.normalize("NFD", letter)[0]
    return _WIDTHS.get(letter) or _WIDTHS.get(base, _OTHER_ASCII_WIDTH if base.isascii() else _OTHER_WIDTH)
