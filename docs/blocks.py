"""The code blocks of the manual's pages, for the tests that run them and the pictures that are drawn from them."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

_BLOCK = re.compile(
    r"^```(?P<kind>[\w ]+)\n"
    r"(?:# (?P<file>\S+\.\w+)(?:: (?P<base>\S+) up to (?P<cut>\S+), and then)?\n)?"
    r"(?P<code>.*?)^```",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    """A block that opens with `# name.ext` is that `file`. It may go on from the part of a `base` file before `cut`."""

    kind: str
    code: str
    file: str | None
    base: str | None
    cut: str | None

    def commands(self) -> list[list[str]]:
        """The arguments of each line that calls bifmech."""
        return [shlex.split(line, comments=True) for line in re.findall(r"^bifmech (.*)", self.code, re.MULTILINE)]

    def save(self) -> None:
        assert self.file
        start = Path(self.base).read_text("utf-8").partition(f"\n{self.cut}")[0] + "\n" if self.base else ""
        Path(self.file).parent.mkdir(exist_ok=True)
        Path(self.file).write_text(start + self.code, "utf-8")


def blocks(page: Path) -> list[Block]:
    return [Block(**found.groupdict()) for found in _BLOCK.finditer(page.read_text("utf-8"))]
