"""Units as people spell them, turned into pint's names.

pint reads nearly any short word as something: "pct" is a picocarat and "ys" a yoctosecond. So the short spellings that
make sense are listed here.
"""

import re
import unicodedata
from typing import NamedTuple

# In any letter case.
_ABBREVIATIONS = {
    "second": "s sec secs second seconds",
    "minute": "min mins minute minutes",
    "hour": "h hr hrs hour hours",
    "day": "d dy dys day days",
    "week": "w wk wks week weeks",
    "month": "mo mos mon mth mths month months",
    "calendar_quarter": "qtr qtrs quarter quarters",
    "year": "a y yr yrs year years annum",
    "percent": "% pc pct percent",
    "microgram": "mcg mcgs",
    "gram": "gm gms",
    "kilogram": "kgs kilo kilos",
    "pound": "lb lbs",
    "ounce": "oz",
    "mole": "mol",
    "gram/mole": "dalton daltons",
    "kilogram/mole": "kilodalton kilodaltons",
    "liter": "ltr",
    "milliliter": "cc",
    "hectare": "ha",
    "foot": "ft",
    "mile": "mi",
    "dimensionless": "dimensionless",
}
_PREFIXES = {
    "p": "pico",
    "n": "nano",
    "u": "micro",
    "m": "milli",
    "c": "centi",
    "d": "deci",
    "h": "hecto",
    "k": "kilo",
    "M": "mega",
    "G": "giga",
    "T": "tera",
}
# Each symbol's name, and the prefixes that it is used with.
_SYMBOLS = {
    "g": ("gram", "pnumk"),
    "t": ("tonne", "kMG"),
    "L": ("liter", "numcdhkG"),
    "m": ("meter", "numcdk"),
    "mol": ("mole", "pnumk"),
    "M": ("molar", "pnum"),
    "Da": ("gram/mole", "k"),
    "J": ("joule", "kMGT"),
    "W": ("watt", "kMGT"),
    "Wh": ("watt_hour", "kMGT"),
    "Pa": ("pascal", "hkM"),
    "N": ("newton", "k"),
    "V": ("volt", "mk"),
    "Hz": ("hertz", "kMG"),
    "B": ("byte", "kMGT"),
}
_EXACT = {
    prefix + symbol: _PREFIXES.get(prefix, "") + name
    for symbol, (name, prefixes) in _SYMBOLS.items()
    for prefix in ("", *prefixes)
} | {"MG": "milligram", "mgs": "milligram", "mls": "milliliter", "MMOL": "millimole"}
_ANY_CASE = {spelling: name for name, spellings in _ABBREVIATIONS.items() for spelling in spellings.split()}

# What a spelling may have meant, where a guess could be far out.
DOUBTS = {
    "ms": "month or millisecond",
    "ys": "year",
    "Mg": "mg or tonne",
    "ML": "mL or megalitre",
    "Ml": "mL or megalitre",
    "gr": "g or grain",
    "ton": "tonne, or the weight in kg or lb",
}

_PHRASES = {
    "\u03bc": "u",
    "\u2212": "-",
    "\u00b7": "*",
    r"\(s\)": "",
    r"(?i)\bper\s+cent\b": "%",
    r"(?i:\bp\.\s?a\b|\b(annually|yearly)\b)|\bpa\b": "/year",
    r"(?i)\b(per\b|(an?|each)\s+(?=[^\W\d]))": "/",
    r"(?i)\b(sq\.?\s?m|square\s+met(er|re)s?|m\^?2)\b": "m2",
    # Nobody measures a drug in megalitres.
    r"\b((?i:[pnum]g|mcg|[pnum]mol)\s*/\s*)M[Ll]\b": r"\1mL",
    r"\bM[Ll](?=\s*/\s*(?i:kg)\b)": "mL",
    r"(?<=[a-zA-Z])\.(?=\s*(/|$))": "",
    r"^1\s*(?=/)": "",
}
_TERM = re.compile(
    r"\s*(?P<operator>[*/]?)\s*(?P<word>%|(?:[^\W\d]|[$€£¥°])+)(?:(?:\s*(?:\^|\*\*)\s*)?(?P<power>-?\d))?"
)
_LONGEST = 80  # characters; no real unit comes near it
_HIGHEST_DEGREE = 9  # of all powers together; more is no real unit either, and could overflow a float


class Term(NamedTuple):
    word: str
    power: int


def split_unit(text: str) -> list[Term] | None:
    """The words of a unit such as "mg per m2" with their powers, or None if it is not made of words."""
    if len(text) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", text).strip()  # superscripts become digits
    for phrase, plain in _PHRASES.items():
        text = re.sub(phrase, plain, text)
    terms = []
    while text:
        found = _TERM.match(text)
        if not found:
            return None
        power = int(found["power"] or 1)
        terms.append(Term(found["word"], -power if found["operator"] == "/" else power))
        text = text[found.end() :]
    return terms if sum(abs(term.power) for term in terms) <= _HIGHEST_DEGREE else None


def without_case(word: str) -> str:
    """Lower case, but for a leading M, which tells mega from milli."""
    return "M" + word[1:].lower() if word.startswith("M") else word.lower()


def listed_name(word: str) -> str | None:
    """pint's name for a symbol or an abbreviation, if it is listed and has only one meaning."""
    if name := _EXACT.get(word) or _ANY_CASE.get(word.lower()):
        return name
    names = {name for symbol, name in _EXACT.items() if without_case(symbol) == without_case(word)}
    return names.pop() if len(names) == 1 and word not in DOUBTS else None
