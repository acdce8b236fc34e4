"""The errors that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user can fix. It reads `file: field: problem and fix`."""

    def __init__(self, message: str, field: str = "", file: str = "") -> None:
        super().__init__(message, field, file)
        self.message, self.field, self.file = message, field, file

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.field, self.message) if part)


class PluginError(InputError):
    """A plugin failed, or broke its contract."""


@contextmanager
def located(field: str = "", file: object = "") -> Iterator[None]:
    """Name the field and the file in any InputError that does not name them yet."""
    try:
        yield
    except InputError as error:
        raise type(error)(error.message, error.field or field, error.file or str(file)) from error.__cause__


@contextmanager
def blamed(plugin: str) -> Iterator[None]:
    """Report whatever a plugin's code raises as that plugin's fault."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"plugin '{plugin}' failed with {type(error).__name__}: {error}") from error


def suggest(word: str, choices: Iterable[str]) -> str:
    """The fix for a name that is not among the choices."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_lowercase, n=1):
        return f"did you mean '{by_lowercase[close[0]]}'?"
    return f"choose from {', '.join(by_lowercase.values())}" if by_lowercase else "there is none to choose from"
