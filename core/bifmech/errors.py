"""The errors that users are meant to read."""

import inspect
import logging
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from types import FrameType
from typing import Any


class InputError(ValueError):
    """Something the user can fix. It reads `file: field: problem and fix`.

    Attributes:
        message: The problem and its fix.
        field: The key, column or argument at fault, if known.
        file: The file that holds it, if any.

    >>> print(InputError("must be above 0; got -1", "plan.horizon", "study.toml"))
    study.toml: plan.horizon: must be above 0; got -1
    """

    def __init__(self, message: str, field: str = "", file: str = "") -> None:
        super().__init__(message, field, file)
        self.message, self.field, self.file = message, field, file

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.field, self.message) if part)


class PluginError(InputError):
    """A plugin failed, or broke its contract. Its `file` is the plugin's own, with the line."""


@contextmanager
def located(field: str = "", file: object = "") -> Iterator[None]:
    """Name the field and the file in any InputError that does not name them yet."""
    try:
        yield
    except PluginError:
        raise  # never the fault of the user's file
    except InputError as error:
        error.field, error.file = error.field or field, error.file or str(file)
        error.args = (error.message, error.field, error.file)  # what a worker sends back
        raise


def place_of(code: Any) -> str:
    """The file and line where a function or class is defined."""
    try:
        return f"{inspect.getsourcefile(inspect.unwrap(code))}, line {inspect.getsourcelines(code)[1]}"
    except (OSError, TypeError):  # typed at a prompt, so it has no file
        return ""


def _in_plugin(frame: FrameType) -> bool:
    """Whether a frame runs a plugin's code, rather than bifmech's, Python's or a library's."""
    from importlib.metadata import entry_points  # too slow to import for --help

    package = frame.f_globals.get("__name__", "").partition(".")[0]
    if package in ("", "bifmech", *sys.stdlib_module_names):
        return False
    installed = {"site-packages", "dist-packages"} & set(Path(frame.f_globals.get("__file__", "")).parts)
    return not installed or any(point.module.partition(".")[0] == package for point in entry_points(group="bifmech"))


def place_in_plugin(error: BaseException) -> str:
    """The deepest line of a plugin's code that an error passed through, if any."""
    if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_file():
        return f"{error.filename}, line {error.lineno}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if _in_plugin(frame):
            return f"{frame.f_code.co_filename}, line {line}"
    return ""


def plugin_failure(plugin: str, error: BaseException, place: str = "") -> PluginError:
    """An error as a plugin's fault. `place` serves where none of the plugin's code was running."""
    message = f"plugin '{plugin}' failed with {type(error).__name__}: {error}"
    return PluginError(message, file=place_in_plugin(error) or place)


@contextmanager
def blamed(plugin: str, code: object = None) -> Iterator[None]:
    """Around a part that can be left out: report any error as the plugin's, and log its traceback for --debug."""
    try:
        yield
    except (Exception, SystemExit) as error:
        logging.getLogger("bifmech").debug("In '%s':", plugin, exc_info=True)
        if isinstance(error, PluginError):
            raise
        raise plugin_failure(plugin, error, place_of(code)) from error


def suggest(word: str, choices: Iterable[str]) -> str:
    """The fix for a name that is not among the choices."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_lowercase, n=1):
        return f"did you mean '{by_lowercase[close[0]]}'?"
    return f"choose from {', '.join(by_lowercase.values())}" if by_lowercase else "there is none to choose from"
