"""Bifurcation mechanism design: the least temporary push that moves a game to a better equilibrium for good.

Names load on first use, so importing the package loads no NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bifmech.version import __version__

if TYPE_CHECKING:
    from bifmech.api.study import Study as Study
    from bifmech.api.study import load as load
    from bifmech.domain.declaration import Conditions as Conditions
    from bifmech.domain.declaration import Domain as Domain
    from bifmech.domain.declaration import Levels as Levels
    from bifmech.domain.declaration import Words as Words
    from bifmech.domain.declaration import percent as percent
    from bifmech.domain.hooks import hookimpl as hookimpl
    from bifmech.domain.kinetics import Kinetics as Kinetics
    from bifmech.domain.lever import Lever as Lever
    from bifmech.domain.parameters import Pair as Pair
    from bifmech.domain.parameters import Parameters as Parameters
    from bifmech.domain.parameters import Payoffs as Payoffs
    from bifmech.domain.parameters import parameter as parameter
    from bifmech.domain.populations import Play as Play
    from bifmech.domain.populations import PopulationDomain as PopulationDomain
    from bifmech.domain.populations import State as State
    from bifmech.domain.populations import Stock as Stock
    from bifmech.domain.units import convert as convert
    from bifmech.domain.units import is_in as is_in
    from bifmech.errors import InputError as InputError
    from bifmech.files.games import read_game as read_game
    from bifmech.kernels.arrays import Numbers as Numbers
    from bifmech.kernels.arrays import PayoffTable as PayoffTable
    from bifmech.planning.planner import Plan as Plan
    from bifmech.planning.rounding import rounded_up as rounded_up
    from bifmech.populations.game import PopulationGame as PopulationGame
    from bifmech.report.charts import draw_branches as draw_branches
    from bifmech.report.charts import draw_tipping_map as draw_tipping_map
    from bifmech.report.charts import label_lever as label_lever
    from bifmech.report.charts import label_share as label_share
    from bifmech.report.charts import legend_below as legend_below
    from bifmech.report.colours import COLOURS as COLOURS
    from bifmech.report.parts import Figure as Figure
    from bifmech.report.parts import Section as Section
    from bifmech.report.parts import Table as Table
    from bifmech.simulation.appraisal import Appraisal as Appraisal
    from bifmech.simulation.dosing import Dose as Dose
    from bifmech.simulation.outcome import Outcome as Outcome
    from bifmech.simulation.rules import Rule as Rule
    from bifmech.simulation.schedule import Step as Step
    from bifmech.simulation.schedule import Strategy as Strategy
    from bifmech.studies.choices import Choices as Choices
    from bifmech.studies.fitting import Fit as Fit
    from bifmech.studies.fitting import fit as fit
    from bifmech.studies.runner import Runner as Runner
    from bifmech.theory.game import Game as Game

_HOMES = {
    "api.study": ["Study", "load"],
    "simulation.outcome": ["Outcome"],
    "planning.planner": ["Plan"],
    "simulation.schedule": ["Step", "Strategy"],
    "simulation.rules": ["Rule"],
    "simulation.dosing": ["Dose"],
    "simulation.appraisal": ["Appraisal"],
    "planning.rounding": ["rounded_up"],
    "domain.declaration": ["Conditions", "Domain", "Levels", "Words", "percent"],
    "domain.lever": ["Lever"],
    "domain.kinetics": ["Kinetics"],
    "domain.hooks": ["hookimpl"],
    "domain.parameters": ["Pair", "Parameters", "Payoffs", "parameter"],
    "domain.populations": ["Play", "PopulationDomain", "State", "Stock"],
    "domain.units": ["convert", "is_in"],
    "errors": ["InputError"],
    "files.games": ["read_game"],
    "report.colours": ["COLOURS"],
    "report.parts": ["Figure", "Section", "Table"],
    "studies.fitting": ["Fit", "fit"],
    "studies.runner": ["Runner"],
    "studies.choices": ["Choices"],
    "report.charts": ["draw_branches", "draw_tipping_map", "label_lever", "label_share", "legend_below"],
    "kernels.arrays": ["Numbers", "PayoffTable"],
    "theory.game": ["Game"],
    "populations.game": ["PopulationGame"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = ["__version__", *_HOME_OF]


def _load(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'bifmech' has no attribute '{name}'")
    globals()[name] = getattr(import_module(f"bifmech.{_HOME_OF[name]}"), name)
    return globals()[name]


if not TYPE_CHECKING:  # a checker that saw it would accept any misspelt name
    __getattr__ = _load


def __dir__() -> list[str]:
    return sorted(__all__)
