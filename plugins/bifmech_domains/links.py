"""A network of populations, in which each linked pair plays a game and a population's payoffs add up."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from bifmech import InputError, Numbers, Parameters, parameter
from bifmech_domains.tables import Matrix, size_of, weighted


def _two_names(value: Any) -> Any:
    if not (isinstance(value, list | tuple) and len(value) == 2 and all(isinstance(name, str) for name in value)):
        raise InputError('must be two names, such as ["a", "b"]')
    return value


def _list_of_links(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        raise InputError("must be a list of tables; head each one [[parameters.links]], in double brackets")
    return value


def check_same_size(row: Matrix, column: Matrix) -> None:
    if size_of(row) != size_of(column):
        fix = "both are indexed [row action][column action], so give them one size"
        raise InputError(f"is {size_of(column)}, but row is {size_of(row)}; {fix}", "column")


class Link(Parameters):
    between: Annotated[tuple[str, str], BeforeValidator(_two_names)] = parameter(
        ..., "The two that interact: first the row, then the column"
    )
    row: Matrix = parameter(..., "What the first earns from this link each year, [its action][the other's]")
    column: Matrix = parameter(..., "What the second earns, indexed in the same way")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.between[0] == self.between[1]:
            raise InputError(f"links '{self.between[0]}' to itself; name two different ones", "between")
        check_same_size(self.row, self.column)
        return self


Links = Annotated[tuple[Link, ...], BeforeValidator(_list_of_links)]


def action_counts(links: Sequence[Link], names: Sequence[str], field: str) -> list[int]:
    """How many actions the links give each of the populations that `field` names, once they are seen to agree."""
    counts: dict[str, int] = {}
    linked: dict[frozenset[str], int] = {}
    for place, link in enumerate(links):
        for name, count in zip(link.between, (len(link.row), len(link.row[0])), strict=True):
            if name not in names:
                close = get_close_matches(name, names, n=1)
                fix = f"did you mean '{close[0]}'?" if close else f"add it there, or choose from {', '.join(names)}"
                raise InputError(f"'{name}' is not in {field}; {fix}", f"links.{place}.between")
            if counts.setdefault(name, count) != count:
                fault = f"gives '{name}' {count} actions, but an earlier link gives it {counts[name]}"
                raise InputError(f"{fault}; rows are the first's actions, columns the second's", f"links.{place}.row")
        if (earlier := linked.setdefault(frozenset(link.between), place)) != place:
            raise InputError(f"joins the same pair as links.{earlier}; add their tables up", f"links.{place}.between")
    if alone := [name for name in names if name not in counts]:
        raise InputError(f"has none for '{alone[0]}'; link it to another, or remove it from {field}", "links")
    return [counts[name] for name in names]


def linked_payoffs(
    links: Sequence[Link], names: Sequence[str], shares: Sequence[Sequence[Numbers]]
) -> list[list[Numbers]]:
    """Each population's payoff for each of its actions."""
    payoffs: list[list[Numbers]] = [[0] * len(own) for own in shares]
    for link in links:
        first, second = map(names.index, link.between)
        by_own_action = {first: link.row, second: tuple(zip(*link.column, strict=True))}
        for own, other in ((first, second), (second, first)):
            for action, against in enumerate(by_own_action[own]):
                payoffs[own][action] = payoffs[own][action] + weighted(against, shares[other])
    return payoffs
