"""What a domain declares: how its levers set the conditions of the game, and what welfare and cost mean."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

from bifmech.domain.lever import Lever
from bifmech.domain.parameters import Parameters
from bifmech.theory.arrays import Numbers
from bifmech.theory.payoffs import Diagonal, expected

Levels: TypeAlias = Mapping[str, Numbers]  # by lever name


def percent(share: float) -> str:
    """A share for readers, never rounded to all or nothing unless it is."""
    for digits in (1, 2):
        if share in (0, 1) or 0 < round(100 * share, digits) < 100:
            return f"{share:.{digits}%}"
    return "over 99.99%" if share > 0.5 else "under 0.01%"


@dataclass(frozen=True)
class Conditions:
    """The game at some lever levels. Tables are [row action][column action]; pairs are (row, column).

    Speeds are `rate` for selection and `rate / temperature` for learning. Any entry may be an array.
    """

    row: Numbers
    column: Numbers
    temperature: Numbers
    speed: Numbers

    @property
    def gains(self) -> Diagonal:
        return Diagonal.of(self.row, self.column)

    def payoffs(self, x: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
        return expected(self.row, x, y), expected(self.column, x, y)


@dataclass(frozen=True)
class Words:
    """What verdicts and reports call things."""

    populations: Sequence[str] = ("Row", "Column")
    actions: Sequence[Sequence[str]] = (("Action 1", "Action 2"), ("Action 1", "Action 2"))
    welfare: str = "Welfare"
    welfare_unit: str = ""
    cap: str = "cap"
    verdicts: Mapping[str, str] = field(default_factory=dict)  # replace the opening sentence of these verdicts
    remark: str = ""  # ends every reason
    caveats: Sequence[str] = ()  # shown beside the verdict
    currency: str = ""  # a domain that names one is appraised in it, and writes `money_moved`

    def share(self, side: int) -> str:
        return f"{self.populations[side]} on {self.actions[side][0]}"


class Domain(Parameters):
    """Subclass this, declare parameters as fields, and write `levers` and `conditions`.

    Write the methods in NumPy. Levels arrive as arrays, and in a cohort so do parameters; all of them broadcast.
    """

    name: ClassVar[str]
    time_unit: ClassVar[str] = "year"
    plan_defaults: ClassVar[Mapping[str, object]] = {}  # for the scenario's [plan] table
    maximise: ClassVar[bool] = True  # False where welfare should be low, as a tumour's
    # A promise that each population's gain over its temperature moves one way with each lever, whatever the others
    # are. The extremes then lie at the levers' bounds, which is what lets bifmech prove a target out of reach.
    monotone: ClassVar[bool] = False
    temperature_parameters: ClassVar[Sequence[str]] = ()  # where a fit is written: the row's and the column's

    @classmethod
    def default_plan(cls) -> dict[str, object]:
        return {"horizon": f"20 {cls.time_unit}", "discount_rate": f"0 / {cls.time_unit}", **cls.plan_defaults}

    @abstractmethod
    def levers(self) -> Sequence[Lever]: ...

    @abstractmethod
    def conditions(self, level: Levels) -> Conditions:
        """The game when this much of each lever reaches it."""

    def welfare(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        """By default, the sum of both populations' payoffs."""
        return sum(self.conditions(level).payoffs(x, y))

    def running_cost(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        """Welfare that using the levers burns, per unit of time."""
        return 0.0

    def money_moved(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        """What the levers pay out or raise per unit of time, each flow counted as positive."""
        return 0.0

    def payoffs_by_party(self, level: Levels, x: Numbers, y: Numbers) -> Mapping[str, Numbers]:
        """What each party is left with per unit of time, by name. They add up to welfare net of running cost."""
        return {}

    def other_readings(self) -> Mapping[str, Mapping[str, object]]:
        """Other defensible ways to count welfare: a phrase such as "with noise read as taste", and its parameters.

        The verdict says so where one of them disagrees on whether to act.
        """
        return {}

    def words(self) -> Words:
        return Words()

    def describe(self, x: float, y: float) -> str:
        """A state, as a phrase that can follow "from" or "to"."""
        words = self.words()
        (row, column), (first, second) = words.populations, words.actions
        if first[0] != second[0]:
            return f"{percent(x)} of {words.share(0)} and {percent(y)} of {words.share(1)}"
        usual = first[int(x < 0.5)] if (x < 0.5) == (y < 0.5) and first[1] == second[1] else "a split"
        return f"{usual} (on {first[0]}: {row} {percent(x)}, {column} {percent(y)})"
