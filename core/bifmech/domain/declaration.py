"""What a domain declares: how its levers set the conditions of the game, and what welfare and cost mean."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

from bifmech.domain.lever import Lever
from bifmech.domain.parameters import Parameters
from bifmech.errors import suggest
from bifmech.kernels.arrays import Numbers, PayoffTable
from bifmech.theory.payoffs import Diagonal, expected

Levels: TypeAlias = Mapping[str, Numbers]  # by lever name

VERDICTS = ("switch", "fragile", "hold", "no-gain", "impossible", "not-found", "reach", "delay")


def percent(share: float) -> str:
    """A share for readers, never rounded to all or nothing unless it is.

    Args:
        share: From 0 to 1.

    >>> percent(0.25), percent(0.9997), percent(0.999999), percent(1)
    ('25.0%', '99.97%', 'over 99.99%', '100.0%')
    """
    for digits in (1, 2):
        if share in (0, 1) or 0 < round(100 * share, digits) < 100:
            return f"{share:.{digits}%}"
    return "over 99.99%" if share > 0.5 else "under 0.01%"


@dataclass(frozen=True)
class Conditions:
    """The game at some lever levels. Any entry may be an array.

    Attributes:
        row: The row population's payoffs, [row action][column action].
        column: The column population's, indexed in the same way.
        temperature: A pair (row, column), or one value for both.
        speed: Likewise. It is `rate` for selection, and `rate / temperature` for learning.

    >>> game = Conditions(row=[[10, 0], [0, 5]], column=[[2, 0], [0, 4]], temperature=(1, 2), speed=1)
    >>> [float(payoff) for payoff in game.payoffs(x=1, y=1)]
    [10.0, 2.0]
    """

    row: PayoffTable
    column: PayoffTable
    temperature: Numbers | Sequence[Numbers]
    speed: Numbers | Sequence[Numbers]

    @property
    def gains(self) -> Diagonal[Numbers]:
        return Diagonal.of(self.row, self.column)

    def payoffs(self, x: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
        return expected(self.row, x, y), expected(self.column, x, y)


def _is_two(value: object, kind: type) -> bool:
    if isinstance(value, str) or not isinstance(value, Sequence):
        return False
    return len(value) == 2 and all(isinstance(item, kind) for item in value)


@dataclass(frozen=True)
class Words:
    """What verdicts and reports call things.

    Attributes:
        populations: The row's name and the column's.
        actions: Two names for each population, or two for both.
        welfare: What the domain's welfare is called.
        welfare_unit: Its unit.
        cap: What a lever's upper bound is called.
        verdicts: Sentences, by verdict, that replace the opening one.
        remark: Ends every reason.
        caveats: Shown beside the verdict.
        currency: A domain that names one is appraised in it, and writes `money_moved`.
        lever: What a lever is called, such as "treatment".
        effort: What its effort is called.
        event: What the objective `delay` puts off, such as "progression".
        member: One of a cohort or a trial, such as "patient".
        learners: False where populations are not learners, so reports leave out the paper's learners and mechanism.
        money: What `money_moved` is called, such as "Tax raised".
        money_note: A sentence that follows that sum, on how it comes about.
        share_phrase: What a share of a `PopulationDomain` is called.

    >>> Words(populations=("Buyers", "Sellers"), actions=("Card", "Cash")).share(1)
    'Sellers on Card'
    """

    populations: Sequence[str] = ("Row", "Column")
    actions: Sequence[Sequence[str]] = (("Action 1", "Action 2"), ("Action 1", "Action 2"))
    welfare: str = "Welfare"
    welfare_unit: str = ""
    cap: str = "cap"
    verdicts: Mapping[str, str] = field(default_factory=dict)
    remark: str = ""
    caveats: Sequence[str] = ()
    currency: str = ""
    lever: str = "lever"
    effort: str = "Cost"
    event: str = "the event"
    member: str = "member"
    learners: bool = True
    share_phrase: str = "{population} on {action}"
    money: str = "Money paid out, raised or forgone"
    money_note: str = ""

    def __post_init__(self) -> None:
        if _is_two(self.actions, str):
            object.__setattr__(self, "actions", (self.actions, self.actions))
        if isinstance(self.caveats, str):
            object.__setattr__(self, "caveats", (self.caveats,))
        if not _is_two(self.populations, str):
            raise ValueError(f"populations must be two names, the row's and the column's; got {self.populations!r}")
        if not (_is_two(self.actions, Sequence) and all(_is_two(names, str) for names in self.actions)):
            raise ValueError(f"actions must be two names, or two for each population; got {self.actions!r}")
        if not isinstance(self.verdicts, Mapping):
            raise TypeError(f"verdicts must be a dict of sentences by verdict; got {self.verdicts!r}")
        for verdict in self.verdicts:
            if verdict not in VERDICTS:
                raise ValueError(f"'{verdict}' in verdicts is not a verdict; {suggest(str(verdict), VERDICTS)}")
        labels = (self.welfare, self.welfare_unit, self.cap, self.remark, self.currency, self.money, self.money_note)
        for text in (*labels, self.lever, self.effort, self.event, self.member, *self.verdicts.values(), *self.caveats):
            if not isinstance(text, str):
                raise TypeError(f"Words holds only text; got {text!r}")

    def share(self, side: int) -> str:
        return f"{self.populations[side]} on {self.actions[side][0]}"


class BaseDomain(Parameters):
    """What every domain declares, whatever its shape. Its parameters are its fields."""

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
    def levers(self) -> Sequence[Lever]:
        """What the user can set."""

    def other_readings(self) -> Mapping[str, Mapping[str, object]]:
        """Other defensible ways to count welfare: a phrase such as "with noise read as taste", and its parameters.

        The verdict says so where one of them disagrees on whether to act.
        """
        return {}

    def words(self) -> Words:
        """What verdicts and reports call things."""
        return Words()

    def special_case(self) -> "BaseDomain":
        """The domain to use for these values: by default itself, or a `Domain` where they make a 2x2 game."""
        return self


class Domain(BaseDomain):
    """Two populations with two actions each. Subclass this, and write `levers` and `conditions`.

    `x` is the share of the row population on its first action, and `y` that of the column population on its first.
    Write the methods in NumPy. Levels arrive as arrays, and in a cohort so do parameters; all of them broadcast.

    Attributes:
        name: What a scenario's `domain` calls it.
        time_unit: The unit of every time and rate that the methods see.
        plan_defaults: Defaults for the scenario's [plan] table.
        maximise: False where welfare should be low.
        monotone: A promise that each gain over its temperature moves one way with each lever, which lets bifmech
            prove a target out of reach.
        temperature_parameters: The parameters that a fit is written to, the row's and the column's.

    >>> from bifmech import parameter
    >>> class Standards(Domain):
    ...     name = "standards"
    ...     max_grant: float = parameter(4, "The most that an adopter is paid", above=0)
    ...
    ...     def levers(self):
    ...         return [Lever("grant", high=self.max_grant)]
    ...
    ...     def conditions(self, level):
    ...         grant = level["grant"]
    ...         row = [[6 + grant, grant], [0, 4]]
    ...         return Conditions(row, column=[[6, 0], [0, 4]], temperature=1, speed=1)
    >>> float(Standards().welfare({"grant": 0}, x=1, y=1))
    12.0
    """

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

    def markers(self, x: Numbers, y: Numbers) -> Mapping[str, Numbers]:
        """What else can be measured, by name, for rules, events and data."""
        return {}

    def describe(self, x: float, y: float) -> str:
        """A state, as a phrase that can follow "from" or "to"."""
        words = self.words()
        (row, column), (first, second) = words.populations, words.actions
        if first[0] != second[0]:
            return f"{percent(x)} of {words.share(0)} and {percent(y)} of {words.share(1)}"
        if x < 0.5 and y < 0.5 and first[1] == second[1]:
            return f"{first[1]} ({percent(1 - x)} of {row}, {percent(1 - y)} of {column})"
        if x >= 0.5 and y >= 0.5:
            return f"{first[0]} ({percent(x)} of {row}, {percent(y)} of {column})"
        return f"a split ({percent(x)} of {row} and {percent(y)} of {column} on {first[0]})"
