"""Breaks text into lines by its width, in which a Chinese character or an emoji counts as two letters."""

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

_CONSOLE = Console()


def _lines(text: str, letters: int) -> list[str]:
    return [line.plain.strip() for line in Text(text).wrap(_CONSOLE, letters, overflow="fold")]


def wrapped(text: str, letters: int) -> str:
    """In lines of about equal length. A word is broken only if it is longer than a line may be."""
    words = text.split()
    text = " ".join(words)
    lines = _lines(text, letters)
    narrowest = max([cell_len(text) // len(lines), 1, *map(cell_len, words)])
    evener = (_lines(text, width) for width in range(narrowest, letters))
    return "\n".join(next((tried for tried in evener if len(tried) == len(lines)), lines))
