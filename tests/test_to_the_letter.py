"""Reads what bifmech prints, does exactly that with SciPy, and expects what was promised."""

import html
import json
import math
import re
from copy import deepcopy
from decimal import Decimal
from itertools import product

import pytest

import bifmech
from by_scipy import Replay, Row, cycle_mean
from scenarios import random_scenario

TAX, ADOPTION, CANCER = "taxation", "technology-adoption", "cancer-metabolism"
NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
SLACK = 1e-6  # for the error of two integrators
SAME_STATE = 1e-3
JUST_BEFORE = 0.998  # of a time that is printed to four digits
MOMENT = 1e-3  # days; a row this short holds one dose
DAYS_IN = {"day": 1, "hour": 1 / 24, "minute": 1 / 1440, "week": 7}
YEARS_IN = {"year": 1, "month": 1 / 12}
WIDE_TERMINAL = "400"
NEAR_TARGET = {TAX: (0.999, 0.999), ADOPTION: (0.999, 0.999), CANCER: (0.5, 0.999)}

SUBSIDIES_ONLY = {"max_trial": 0, "max_rate": 0}


# Scenarios


def scenario_of(domain, objective, seed, parameters=None, drug=None, **plan):
    """A random scenario, tightened. With `drug`, only its first drug is kept, and that one is changed."""
    scenario = random_scenario(domain, objective, seed)
    scenario["parameters"] |= parameters or {}
    scenario["plan"] |= plan
    if drug is not None:
        name, first = next(iter(scenario["parameters"]["drugs"].items()))
        scenario["parameters"]["drugs"] = {name: first | drug}
    return scenario


def case(domain, objective, seed, **changes):
    name = "-".join([domain, objective, str(seed), *changes])
    return pytest.param(scenario_of(domain, objective, seed, **changes), id=name)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


@pytest.fixture
def terminal(cli, write, monkeypatch):
    """What a command prints for a scenario."""
    monkeypatch.setenv("COLUMNS", WIDE_TERMINAL)

    def run(command, scenario, *options):
        lines = [f"{key} = {as_toml(value)}" for key, value in scenario.items()]
        return cli(command, write("scenario.toml", "\n".join(lines)), *options)

    return run


# Reading


def find(pattern, text):
    """The first group of a pattern, in which # stands for a number."""
    found = re.search(pattern.replace("#", f"({NUMBER})"), " ".join(text.split()))
    assert found, f"{pattern!r} is not in {text!r}"
    return found[1]


def number(pattern, text):
    return float(find(pattern, text))


def as_printed(digits):
    """Equals whatever rounds, up or down, to these digits."""
    last_place = 10.0 ** Decimal(digits).as_tuple().exponent
    return pytest.approx(float(digits), abs=last_place, rel=SLACK)


def level_of(text):
    value = number("#", text)
    return value / 100 if "%" in text else value


def time_unit(word):
    return (DAYS_IN | YEARS_IN)[word.lower().removesuffix("s")]


def time_of(pattern, text):
    """The time, such as "3 days", that follows the pattern."""
    return number(f"{pattern} #", text) * time_unit(find(rf"{pattern} {NUMBER} (\w+)", text))


def doses_in(cell, start, unit):
    """The times in a cell such as "5 mg once at 12" or "5 mg every 8 hours from 16, 3 doses"."""
    if cell == "no dose due":
        return []
    first = number("(?:at|from) #", cell) * unit if re.search(" (at|from) ", cell) else start
    if "once" in cell:
        return [first]
    interval = time_of("every", cell)
    return [first + index * interval for index in range(int(number("# doses", cell)))]


def rows_of(study, unit, span, cells):
    """One printed step as rows for SciPy. Each dose gets a row of its own."""
    start, end = (float(time) * unit for time in span.split(" to "))
    if study.domain.name != CANCER:
        return [Row(start, end, {name: level_of(cell) for name, cell in cells.items()})]
    given = {name: cell for name, cell in cells.items() if cell != "0"}
    return [
        Row(time, time + MOMENT, {name: level_of(cell)})
        for name, cell in given.items()
        for time in doses_in(cell, start, unit)
    ]


def lever_names(study):
    return {lever.label or lever.name: lever.name for lever in study.levers}


def schedule_in_terminal(study, text):
    lines = [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]
    unit, *labels = next(line for line in lines if line[0].lower() in DAYS_IN | YEARS_IN)
    names = [lever_names(study)[label] for label in labels]
    rows = []
    for span, *cells in lines:
        if re.fullmatch(f"{NUMBER} to {NUMBER}", span):
            rows += rows_of(study, time_unit(unit), span, dict(zip(names, cells, strict=True)))
    return rows


def schedule_in_words(study, text, only_lever=None):
    """Reads "year 0 to 2: Tax on A 30%, Tax on B 0; ...". A lever may go unnamed only if it is the only one."""
    names = lever_names(study)
    if len(names) == 1:
        [only_lever] = names.values()
    labels = "|".join(map(re.escape, names))
    rows = []
    for step in text.split("; "):
        unit, span, levels = re.fullmatch(r"(\w+) (.+?): (.+)", step).groups()
        named = re.findall(rf"({labels}) (.+?)(?=, (?:{labels}) |$)", levels)
        assert named or only_lever, f"{text!r} does not say which lever to move"
        cells = {names[label]: cell for label, cell in named} or {only_lever: levels}
        rows += rows_of(study, time_unit(unit), span, cells)
    return rows


def plain(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", markup)).strip()


def table_in(page, first_heading):
    for table in re.findall(r"(?s)<table.*?</table>", page):
        lines = re.findall(r"(?s)<tr.*?</tr>", table)
        headings, *lines = ([plain(cell) for cell in re.findall(r"(?s)<t[dh]\b.*?</t[dh]>", line)] for line in lines)
        if headings[0].startswith(first_heading):
            rows = []
            for cells in lines:
                if len(cells) == 1:  # a last column of sentences stands under its row
                    rows[-1].update([cells[0].split(": ", 1)])
                else:
                    rows.append(dict(zip(headings, cells, strict=True)))
            return rows
    raise AssertionError(f"no table begins with {first_heading!r}")


def cell_of(row, heading):
    return next(cell for name, cell in row.items() if name.startswith(heading))


# Doing


def target_of(study):
    return tuple(study.settle(*NEAR_TARGET[study.domain.name], {}).ravel())


def switches(study, rows, factors=None):
    return Replay(study, rows, factors).rest() == pytest.approx(target_of(study), abs=SAME_STATE)


def corners(rows, margin):
    names = sorted({name for row in rows for name in row.levers})
    for factors in product({1 - margin, 1 + margin}, repeat=len(names)):
        yield dict(zip(names, factors, strict=True))


def stopped_at(rows, time):
    return [Row(row.start, min(row.end, time), row.levers) for row in rows if row.start < time - SLACK]


def total_dose(rows, name):
    return sum(row.levers.get(name, 0) for row in rows)


def effort(study, rows):
    if study.domain.name == CANCER:
        return sum(total_dose(rows, lever.name) for lever in study.levers)
    return sum(
        lever.weight * abs(row.levers.get(lever.name, lever.baseline) - lever.baseline) * (row.end - row.start)
        for lever in study.levers
        for row in rows
    )


def mean_after(study, rows, levels):
    """The long run's mean (x, y, welfare) if these levels are kept up from the last step or dose on."""
    last = max(row.start for row in rows)
    return Replay(study, [*stopped_at(rows, last), Row(last, math.inf, levels)]).final_mean()


def stated_margin(text):
    return 0 if "no room for error" in text else number("each [a-z ]+ #% weaker or stronger", text) / 100


def check_limits(scenario, study, rows):
    for lever in study.levers:
        for level in (row.levers[lever.name] for row in rows if lever.name in row.levers):
            assert lever.low - SLACK <= level <= lever.high + SLACK
            if lever.increment:
                assert level / lever.increment == pytest.approx(round(level / lever.increment))
        if lever.max_total is not None:
            assert total_dose(rows, lever.name) <= lever.max_total + SLACK
    plan = scenario["plan"]
    if "min_step" in plan:
        step = number("#", plan["min_step"])
        for time in (time for row in rows for time in (row.start, row.end)):
            assert time / step == pytest.approx(round(time / step))
    if "budget" in plan:
        is_money = plan["objective"] == "money" or "payoff units" in str(plan["budget"])
        spent = Replay(study, rows).money() if is_money else effort(study, rows)
        assert spent <= number("#", str(plan["budget"])) + SLACK


def check_switch(study, rows, margin, deadline):
    arrival = Replay(study, rows).arrival(target_of(study), study.settings.tolerance)
    assert arrival is not None
    assert arrival <= deadline + SLACK
    for factors in corners(rows, margin):
        assert switches(study, rows, factors), factors


def check_accounts(study, replay, text):
    if study.domain.name == CANCER:
        return
    assert replay.net_present_value() == as_printed(find("Net present value: #", text))
    assert replay.net_present_value(replay.horizon) == as_printed(find(r"\(# within", text))
    assert replay.money() == as_printed(find("(?:Money paid out|Tax raised)[a-z, ]*: #", text))
    if "pays back after" in text:
        assert replay.payback() == as_printed(find("pays back after # year", text))
    elif "pays from the start" in text:
        assert replay.payback() == pytest.approx(0, abs=SAME_STATE)
    else:
        assert replay.payback() is None
    sides = study.domain.sectors if study.domain.name == TAX else study.domain.sides
    for party, gain in zip([*sides, "Treasury"], replay.parties(), strict=True):
        if abs(gain) > SAME_STATE:
            assert gain == as_printed(find(rf"{party} \(#\)", text))


def check_printed_switch(scenario, text):
    assert find(r"Verdict: (\S+)", text) == "switch"
    study = bifmech.load(scenario)
    rows = schedule_in_terminal(study, text)
    assert stated_margin(text) >= study.settings.margin
    check_switch(study, rows, stated_margin(text), study.settings.horizon)
    check_limits(scenario, study, rows)
    check_accounts(study, Replay(study, rows), text)
    if study.domain.name == CANCER:
        assert effort(study, rows) == as_printed(find("Total dose: # mg", text))


def with_remedy(scenario, reason):
    """The scenario with the numbers that "would do" typed in."""
    study = bifmech.load(scenario)
    remedy = find(r"\. (An? (?:(?!\. ).)*) would do", reason)
    parameters = deepcopy(scenario["parameters"])
    plan = dict(scenario["plan"])
    for what, value in re.findall(r"(?:^An?| and an?|, an?) ([\w ]+?) of (.+?)(?= and an? |, an? |$)", remedy):
        if what == "horizon":
            plan["horizon"] = value
        elif what == "budget":
            plan["budget"] = number("#", value) if "-years" in value else value
        else:
            set_limits(study, parameters, value, is_total=what == "max_total")
    return scenario | {"parameters": parameters, "plan": plan}


def set_limits(study, parameters, text, is_total):
    """Types in "30%", which is for every lever, or "30% for Tax on A and 40% for Tax on B"."""
    for part in re.split(", | and ", text):
        value, _, label = part.partition(" for ")
        for name in [lever_names(study)[label]] if label else lever_names(study).values():
            if study.domain.name == CANCER:
                parameters["drugs"][name]["max_total" if is_total else "max_dose"] = value
            else:
                instrument, side = name.split("_")
                key = "max_rate" if instrument == "tax" else f"max_{instrument}"
                parameters[key][side == "column"] = level_of(value)


def check_point_of_no_return(study, rows, time):
    assert switches(study, stopped_at(rows, time))
    earlier = time - study.settings.min_step if study.settings.min_step else time * JUST_BEFORE
    assert not switches(study, stopped_at(rows, earlier))


def check_last_dose(study, rows, drug, count):
    dose = [row for row in rows if drug in row.levers][count - 1]
    assert switches(study, stopped_at(rows, dose.end))
    assert not switches(study, stopped_at(rows, dose.start))
    return dose.start


# The promises

SWITCHES = [
    case(TAX, "welfare", 0),
    case(TAX, "effort", 1, budget=3.3),
    case(TAX, "money", 2, horizon="12 year"),
    case(TAX, "time", 3, min_step="0.5 year"),
    case(TAX, "welfare", 7, parameters={"max_rate": [0.3, 0.4]}),
    case(ADOPTION, "effort", 1),
    case(ADOPTION, "money", 2, parameters=SUBSIDIES_ONLY),
    case(ADOPTION, "welfare", 3, parameters=SUBSIDIES_ONLY, budget="3 payoff units"),
    case(CANCER, "effort", 1),
    case(CANCER, "time", 2, drug={"tablet": "2 mg", "max_total": "80 mg"}),
    case(CANCER, "effort", 3, drug={"tablet": "2.5 mg"}),
]
REMEDIES = [
    case(TAX, "welfare", 0, parameters={"max_rate": [0.3, 0.4]}),
    case(TAX, "welfare", 4, parameters={"max_rate": [0.3, 0.4]}),
    case(TAX, "welfare", 6, parameters={"max_rate": [0.3, 0.4]}),
    case(TAX, "effort", 1, budget=1.5),
    case(TAX, "money", 1, budget=3),
    case(TAX, "time", 2, horizon="2 year"),
    case(ADOPTION, "effort", 1, parameters=SUBSIDIES_ONLY | {"max_subsidy": [0.3, 0.3]}),
    case(ADOPTION, "welfare", 3, parameters=SUBSIDIES_ONLY, budget="0.2 payoff units"),
    case(CANCER, "effort", 1, drug={"max_dose": "1 mg", "tablet": "0.5 mg"}),
    case(CANCER, "effort", 1, drug={"max_total": "8 mg"}),
    case(CANCER, "effort", 1, drug={}, budget="8 mg"),
    case(CANCER, "effort", 1, drug={}, horizon="2 day"),
]
HOLDS = [
    case(TAX, "welfare", 6, parameters={"max_rate": [0.3, 0.4]}),
    case(CANCER, "effort", 1, drug={"max_dose": "1 mg"}),
    case(CANCER, "effort", 1, drug={}, parameters={"T_h": 1.2}),
]
REACHES = [
    case(TAX, "effort", 1, reach={"x": "50 %"}),
    case(TAX, "money", 2, reach={"y": "20 %"}, horizon="3 year"),
    case(ADOPTION, "welfare", 3, parameters=SUBSIDIES_ONLY, reach={"x": "60 %"}),
    case(CANCER, "effort", 1, drug={}, reach={"y": "50 %"}),
]
STOPS = [
    case(TAX, "effort", 1),
    case(TAX, "welfare", 2),
    case(ADOPTION, "time", 3, parameters=SUBSIDIES_ONLY),
    case(CANCER, "time", 2, drug={"tablet": "2 mg"}),
]
REPORTS = [
    case(TAX, "effort", 1),
    case(ADOPTION, "welfare", 2, parameters=SUBSIDIES_ONLY),
    case(CANCER, "effort", 3, drug={"tablet": "2.5 mg"}),
]


@pytest.mark.parametrize("scenario", SWITCHES)
def test_the_printed_schedule_does_what_is_printed(terminal, scenario):
    check_printed_switch(scenario, terminal("plan", scenario))


@pytest.mark.parametrize("scenario", REMEDIES)
def test_what_would_do_does(terminal, scenario):
    plan = bifmech.load(scenario).plan()
    remedied = with_remedy(scenario, plan.reason)
    text = terminal("plan", remedied)
    if "not worth its cost" not in plan.reason:
        check_printed_switch(remedied, text)
        return
    loss = find("would lose #", plan.reason)
    assert number("would lose #", text) == as_printed(loss)
    study = bifmech.load(remedied)
    rows = [Row(**step) for step in plan.to_dict()["remedy"]["schedule"]]
    check_switch(study, rows, study.settings.margin, study.settings.horizon)
    assert -Replay(study, rows).net_present_value() == as_printed(loss)


def test_a_horizon_shorter_than_a_cycle_of_doses_gets_a_verdict():
    scenario = scenario_of(CANCER, "effort", 1, horizon="1 day")
    assert bifmech.load(scenario).plan(explain=False).verdict == "not-found"


@pytest.mark.parametrize("scenario", HOLDS)
def test_a_hold_gives_the_stated_gain_and_state(terminal, scenario):
    text = terminal("plan", scenario)
    assert find(r"Verdict: (\S+)", text) == "hold"
    study = bifmech.load(scenario)
    rows = schedule_in_terminal(study, text)
    kept = find("keeping (.+?) (?:raises|lowers)", text)
    levels = {
        name: level_of(find(rf"{label} at (\S+)", kept)) for label, name in lever_names(study).items() if label in kept
    }
    needs_lead_in = "after" in find("(Compared with .+? in the long run)", text)
    x, y, welfare = mean_after(study, rows, levels) if needs_lead_in else cycle_mean(study, levels)
    *alone, unaided = cycle_mean(study, {})
    state = find(r"in the long run, with [^(]+\((.+?)\)", text)
    if study.domain.name == CANCER:
        assert 100 * (1 - welfare / unaided) == as_printed(find("by #% in the long run", text))
        assert 100 * (1 - y) == as_printed(find("#% of oxygenated cells on lactate", state))
    else:
        economy = Replay(study, []).model
        baseline = {lever.name: lever.baseline for lever in study.levers}
        net_with = economy.parties(x, y, baseline | levels).sum()
        net_without = economy.parties(*alone, baseline).sum()
        assert 100 * (net_with / net_without - 1) == as_printed(find("by #% in the long run", text))
        if re.search(r"in the long run, with \w+ 2 \(", text):
            x, y = 1 - x, 1 - y
        assert 100 * x == as_printed(find("#% of Sector A", state))
        assert 100 * y == as_printed(find("#% of Sector B", state))
    check_limits(scenario, study, rows)
    check_accounts(study, Replay(study, rows, held=True), text)


@pytest.mark.parametrize("scenario", REACHES)
def test_a_level_is_reached_when_stated(terminal, scenario):
    text = terminal("plan", scenario)
    assert find(r"Verdict: (\S+)", text) == "reach"
    study = bifmech.load(scenario)
    rows = schedule_in_terminal(study, text)
    [(name, level)] = scenario["plan"]["reach"].items()
    goal = "xy".index(name), level_of(level)
    reached = Replay(study, rows).first_reaching(*goal)
    assert reached <= time_of("is met by", text) + SLACK
    assert reached == pytest.approx(study.plan().to_dict()["event_time"], rel=SAME_STATE)
    assert switches(study, rows) == ("and it lasts" in text)
    for factors in corners(rows, stated_margin(text)):
        assert Replay(study, rows, factors).first_reaching(*goal) <= study.settings.horizon + SLACK


@pytest.mark.parametrize("scenario", STOPS)
def test_a_course_can_stop_at_the_point_of_no_return_and_no_sooner(terminal, scenario):
    study = bifmech.load(scenario)
    rows = schedule_in_terminal(study, terminal("plan", scenario))
    robustness = study.robustness()
    if study.domain.name == CANCER:
        dose = robustness.last_dose
        assert check_last_dose(study, rows, dose.lever, dose.number) == pytest.approx(dose.time)
    else:
        check_point_of_no_return(study, rows, robustness.point_of_no_return)


@pytest.mark.parametrize("scenario", REPORTS)
def test_the_report_is_true(terminal, tmp_path, scenario):
    text = terminal("run", scenario, "-o", "report")
    page = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    study = bifmech.load(scenario)
    check_where_to_stop(study, schedule_in_terminal(study, text), plain(page))
    check_frontier(study, table_in(page, "Deadline"))
    if study.domain.name == ADOPTION:
        check_sides(study, table_in(page, "Instrument, alone"))


def moment(study, opening, text):
    """A time such as "hour 32", in the domain's own unit."""
    unit = find(rf"{opening} (\w+) \d", text)
    return number(f"{opening} {unit} #", text) * (DAYS_IN if study.domain.name == CANCER else YEARS_IN)[unit]


def check_where_to_stop(study, rows, text):
    end = moment(study, "a course that ends at", text)
    if study.domain.name != CANCER:
        check_point_of_no_return(study, rows, end)
        return
    sentence = find("The last dose that must be taken is (.+?):", text)
    drug = find(r"dose \d+ of (\w+)", sentence)
    count = int(number("dose # of", sentence))
    assert check_last_dose(study, rows, drug, count) == pytest.approx(moment(study, "at", sentence))
    assert switches(study, stopped_at(rows, end))


def check_frontier(study, table):
    for line in table:
        rows = schedule_in_words(study, line["Schedule"])
        replay = Replay(study, rows)
        check_switch(study, rows, study.settings.margin, float(cell_of(line, "Deadline")))
        assert effort(study, rows) == as_printed(cell_of(line, ("Effort", "Total dose")))
        assert replay.arrival(target_of(study), study.settings.tolerance) == as_printed(cell_of(line, "At the target"))
        if study.domain.name != CANCER:
            check_worth(replay, line)


def check_sides(study, table):
    paid = [line for line in table if line["Verdict"] == "switch"]
    assert paid
    for line in paid:
        lever = lever_names(study).get(line["Instrument, alone"])
        rows = schedule_in_words(study, line["Schedule of least money"], lever)
        check_switch(study, rows, study.settings.margin, study.settings.horizon)
        check_worth(Replay(study, rows), line)


def check_worth(replay, line):
    assert replay.money() == as_printed(cell_of(line, "Money"))
    assert replay.net_present_value() == as_printed(cell_of(line, "Net present value"))
