"""Calls a domain's methods, so that whatever goes wrong names the plugin's own file and line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bifmech.domain.declaration import BaseDomain
from bifmech.errors import InputError, PluginError, place_of, plugin_failure

_ON_ARRAYS = (
    "use NumPy functions, as levels are arrays: np.where or np.maximum for an if or max, np.exp for math.exp, and a "
    "plain list, not np.array, to gather payoffs"
)


def _place(kind: type[BaseDomain], member: str) -> str:
    """The line of a method that the plugin wrote, or else of its class."""
    code = getattr(kind, member, None)
    is_inherited = getattr(code, "__module__", "").startswith("bifmech.")
    return place_of(code if callable(code) and not is_inherited else kind)


def broken(kind: type[BaseDomain], member: str, fault: str) -> PluginError:
    """The error for a method or attribute that breaks the contract."""
    return PluginError(f"plugin '{kind.name}' {fault}", file=_place(kind, member))


@contextmanager
def calling(kind: type[BaseDomain], member: str = "") -> Iterator[None]:
    """Errors here are the plugin's, except an InputError that names the field that the user is to change."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, PluginError) or (isinstance(error, InputError) and error.field):
            raise
        failure = plugin_failure(kind.name, error, _place(kind, member))
        if isinstance(error, TypeError | ValueError) and any(word in str(error) for word in ("array", "broadcast")):
            raise PluginError(f"{failure.message.rstrip('. ')}; {_ON_ARRAYS}", file=failure.file) from error
        raise failure from error


def returned(domain: BaseDomain, method: str, wanted: type | tuple[type, ...], what: str, *arguments: Any) -> Any:
    """The result of a method, if it has the wanted type, which `what` describes."""
    with calling(type(domain), method):
        value = getattr(domain, method)(*arguments)
    if not isinstance(value, wanted):
        raise broken(type(domain), method, f"must return {what} from {method}(); got {value!r:.60}")
    return value
