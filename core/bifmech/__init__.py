"""Bifurcation mechanism design: the least temporary push that moves a 2x2 game to a better equilibrium for good.

Names load on first use, so importing the package loads no NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bifmech.version import __version__

if TYPE_CHECKING:
    from bifmech.errors import InputError as InputError
    from bifmech.theory.game import Game as Game

_HOMES = {
    "errors": ["InputError"],
    "theory.game": ["Game"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = ["__version__", *_HOME_OF]


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'bifmech' has no attribute '{name}'")
    globals()[name] = getattr(import_module(f"bifmech.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
