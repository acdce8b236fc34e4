"""Sentences of our own whose symbols, such as T_x, are typeset. A user's text never is."""

import re
from collections.abc import Callable

_SYMBOL = re.compile(r"\b([A-Za-z](?=_[A-Za-z]\b)|[xyLT]\b)_?([A-Za-z]?)")


class WithSymbols(str):
    """Text in which a letter, an underscore and a letter are a symbol with its subscript, as are x, y, L and T."""


def typeset(text: str, plain: Callable[[str], str], form: str) -> str:
    """Each symbol in a `form` with the fields `letter` and `index`, and all else as `plain` makes it."""
    pieces, done = [], 0
    for symbol in _SYMBOL.finditer(text):
        letter, index = symbol.groups()
        pieces += [plain(text[done : symbol.start()]), form.format(letter=letter, index=index)]
        done = symbol.end()
    return "".join([*pieces, plain(text[done:])])
