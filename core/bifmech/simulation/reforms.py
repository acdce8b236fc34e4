"""Rules, and a scenario's [[reforms]] tables, from the data that users write."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from bifmech.domain.units import convert
from bifmech.errors import InputError, located, suggest
from bifmech.simulation.conditions import read_condition
from bifmech.simulation.enacting import check_review
from bifmech.simulation.problem import Problem
from bifmech.simulation.rules import Clause, Rule
from bifmech.simulation.schedule import Step, check_schedule
from bifmech.simulation.schedule_files import LevelReader, Prescription

Reform: TypeAlias = Prescription | Rule

MAX_REFORMS = 500
MAX_CLAUSES = 100
_CLAUSE_KEYS = ("set", "when", "until", "resume", "while")
_REFORM_KEYS = ("name", "schedule", "rule", "review")
_EXAMPLE = '{ set = { LEVER = 1 }, until = "NAME > 35 %" }'


def _check_keys(table: Any, known: Sequence[str], form: str) -> None:
    if not isinstance(table, Mapping):
        raise InputError(f"must be a table, such as {form}")
    for name in table:
        if name not in known:
            raise InputError(f"'{name}' is not a known key; {suggest(str(name), known)}")


def _read_levels(written: Any, problem: Problem, place: str) -> dict[str, float]:
    levers = {lever.name: lever for lever in problem.levers}
    if not isinstance(written, Mapping) or not written:
        raise InputError(f"must give some levers' levels, as in {{ {next(iter(levers), 'LEVER')} = 1 }}", place)
    levels = {}
    for name, value in written.items():
        if name not in levers:
            raise InputError(f"'{name}' is not a lever; {suggest(str(name), levers)}", place)
        with located(f"{place}.{name}"):
            levels[name] = 0.0 if value == 0 else float(LevelReader(levers[name])(value, levers[name].dose_unit))
    horizon = problem.settings.horizon
    check_schedule([Step(0, horizon, levels)], problem.levers, horizon, [place])
    return levels


def _read_clause(table: Any, problem: Problem, place: str) -> Clause:
    with located(place):
        _check_keys(table, _CLAUSE_KEYS, _EXAMPLE)
        if "while" in table and table.keys() & {"until", "resume"}:
            raise InputError("has while beside until or resume; keep either")
        if "resume" in table and "until" not in table:
            raise InputError("can resume only after it has stopped; add until")
    conditions = {}
    for name in table.keys() - {"set"}:
        with located(f"{place}, {name}"):
            conditions[name] = read_condition(table[name], problem.model)
    if holds := conditions.pop("while", None):
        conditions |= {"until": holds.opposite(), "resume": holds}
    return Clause(_read_levels(table.get("set"), problem, f"{place}, set"), **conditions)


def read_rule(tables: Any, review: Any, problem: Problem, place: str = "") -> Rule:
    """`tables` are its clauses. Without a `review`, it takes that of [plan]."""
    settings, time_unit = problem.settings, problem.model.domain.time_unit
    tables = [tables] if isinstance(tables, Mapping) else tables
    if not isinstance(tables, list | tuple) or not 0 < len(tables) <= MAX_CLAUSES:
        raise InputError(f"must be a list of 1 to {MAX_CLAUSES} tables, such as {_EXAMPLE}", f"{place}rule")
    with located(f"{place}review"):
        every = settings.review if review is None else float(convert(review, time_unit))
        if every is None or every <= 0:
            raise InputError(f'must say how often the rule is looked at, as in review = "1 {time_unit}"')
        check_review(every, problem.levers, settings.horizon)
    clauses = (_read_clause(table, problem, f"{place}rule {number}") for number, table in enumerate(tables, 1))
    return Rule(every, tuple(clauses))


def read_reforms(tables: Any, problem: Problem, read_schedule: Callable[[Any], Prescription]) -> dict[str, Reform]:
    """By name. `read_schedule` takes a file's name or a list of steps."""
    if not isinstance(tables, list | tuple) or len(tables) > MAX_REFORMS:
        raise InputError(f"must be up to {MAX_REFORMS} [[reforms]] tables, each in double brackets", "reforms")
    reforms: dict[str, Reform] = {}
    for number, table in enumerate(tables, 1):
        with located(f"reform {number}"):
            _check_keys(table, _REFORM_KEYS, '{ name = "Grant", schedule = "grant.csv" }')
            name = table.get("name")
            if not isinstance(name, str) or not name.strip() or name in reforms:
                raise InputError('needs a name of its own, as in name = "Five-year grant"')
            if ("schedule" in table) == ("rule" in table):
                raise InputError("needs either a schedule or a rule, and not both")
            if "schedule" in table and "review" in table:
                raise InputError("has a review, which only a rule takes; remove it")
        place = f"reform '{name:.60}', "
        if "rule" in table:
            reforms[name] = read_rule(table["rule"], table.get("review"), problem, place)
            continue
        try:
            reforms[name] = read_schedule(table["schedule"])
        except InputError as error:
            if not error.file:  # a fault in a file of its own is placed well enough
                raise InputError(error.message, place + error.field) from None
            raise
    return reforms
