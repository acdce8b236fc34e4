"""Feedback rules as users see them: data that a law or a protocol could state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bifmech.simulation.conditions import Condition


@dataclass(frozen=True)
class Clause:
    """Levels that start `when` one condition holds, stay `until` another does, and then `resume` on a third.

    Without those it starts at once, never stops, and never resumes. Where `until` holds, the clause is off.
    """

    levers: Mapping[str, float]
    when: Condition | None = None
    until: Condition | None = None
    resume: Condition | None = None

    @property
    def is_while(self) -> bool:
        """Whether, once started, it is on exactly while one condition holds."""
        return self.until is not None and self.resume == self.until.opposite()

    def to_dict(self) -> dict[str, Any]:
        conditions = {"when": self.when, "until": self.until, "resume": self.resume}
        if self.is_while:
            conditions = {"when": self.when, "while": self.resume}
        return {"set": dict(self.levers)} | {key: one.written() for key, one in conditions.items() if one}


@dataclass(frozen=True)
class Rule:
    """Sets the levers from what is measured at time 0 and at each review, up to the horizon. `Study.rule` makes one.

    Attributes:
        review: The time between measurements. Levels hold until the next.
        clauses: Each sets some levers while it is on; of two that set the same lever, the later counts.

    >>> import bifmech
    >>> study = bifmech.load("tax-two-sectors")
    >>> rule = study.rule([{"set": {"tax_column": "80 %"}, "until": "x > 50 %"}], review="1 year")
    >>> rule.to_dict()["rule"], study.simulate(rule).lasts
    ([{'set': {'tax_column': 0.8}, 'until': 'x > 50 %'}], True)
    """

    review: float
    clauses: tuple[Clause, ...]

    def to_dict(self) -> dict[str, Any]:
        """The clauses as a scenario writes them, and the review in the domain's unit of time."""
        return {"review": self.review, "rule": [clause.to_dict() for clause in self.clauses]}
