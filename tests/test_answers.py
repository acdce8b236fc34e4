"""The first screen: every question under its heading, in numbers that a person would enact."""

import re

import numpy as np
import pytest

import bifmech
from bifmech.api.reports import _course
from bifmech.report.drawing import render
from bifmech.report.plan_sections import before_and_after


def test_a_tax_plan_answers_each_question_on_its_first_screen(example, cli):
    answer = example("tax-two-sectors").plan().answer
    assert list(answer) == ["What to do", "What happens", "Is it worth it?", "Who loses", "What it takes", "How sure"]
    assert re.fullmatch(r"(Tax on \w+ makers: 80% for the first \d+ months\. ?){2}", answer["What to do"])
    assert answer["Is it worth it?"].startswith("Yes. Net present value: +34.7")
    assert "Car makers (-69" in answer["Who loses"]
    printed = cli("plan", "tax-two-sectors")
    assert all(f"{topic}\n  {text}\n" in printed for topic, text in answer.items())


def test_a_loss_is_said_in_a_word(example):
    losing = example("tax-two-sectors").changed(objective="effort", discount_rate="10 % / year").plan()
    assert losing.answer["Is it worth it?"].startswith("No. Net present value: -")


@pytest.mark.parametrize("name", ["tax-two-sectors", "adoption-two-sectors", "cancer-short-course"])
def test_round_numbers_cost_under_half_a_percent(example, monkeypatch, name):
    plan = example(name).plan()
    for step in plan.schedule:
        assert 12 * step.end == pytest.approx(round(12 * step.end))
        assert all(level == float(f"{level:.2g}") for level in step.levers.values())
    monkeypatch.setattr("bifmech.planning.switching.in_round_numbers", lambda outcome, judge: outcome)
    exact = bifmech.load(name).plan(explain=False)
    assert exact.schedule != plan.schedule
    assert (plan.net_present_value or plan.cost) == pytest.approx(exact.net_present_value or exact.cost, rel=0.005)


@pytest.mark.parametrize("name", ["tax-two-sectors", "tax-section-6-2", "tax-permanent"])
def test_the_table_gives_each_share_as_the_text_does(example, name):
    study = example(name)
    table = before_and_after(study.plan(), study.simulate(), study.domain.words())
    assert all(f"{row[-1]} of " in study.plan().answer["What happens"] for row in table.rows[:2])


def test_the_change_that_a_hold_names_makes_its_gain_last(example):
    study = example("cancer-relapse")
    changes = re.findall(r"if (\S+) were (\S+) rather than", study.plan().answer["To make it last"])
    assert changes
    for name, value in changes:
        assert study.changed({name: float(value)}).simulate(study.plan().schedule).switches


def test_a_holds_figure_runs_on_until_the_gain_is_gone(example):
    study = example("cancer-relapse")
    timeline = _course(study.plan(), study.simulate()).figures[0]
    drawn = []
    tracks = render(lambda canvas: drawn.append(canvas) or timeline.draw(canvas), timeline.size, []).tracks
    planned, alone = drawn[0].axes[-1].lines
    assert planned.get_xdata()[-1] > study.plan().outcome.doses[-1].time + 10
    assert np.ptp(planned.get_ydata()) > 100 * abs(planned.get_ydata()[-1] - alone.get_ydata()[-1])
    assert {len(track) for track in tracks} == {len(study.plan().outcome.time)}


def test_doses_that_are_left_out_begin_a_new_spell(example):
    from bifmech.planning.instructions import schedule_sentences

    steps = [bifmech.Step(0, 1, {"switcher": 5}), bifmech.Step(1.5, 2, {"switcher": 5})]
    said = schedule_sentences(example("cancer-short-course").simulate(steps))[0]
    assert said == "switcher: 2 doses of 5 mg every 12 hours, the first at day 0; then 5 mg once at day 1.5."


def test_a_change_that_is_not_worth_hastening_gets_a_verdict():
    """The search's winner does nothing, and so has no neighbours for a second, finer search to start from."""
    market = {"sides": ["buyers"], "network_benefit": 0, "incumbent_benefit": 2, "max_subsidy": 3, "cost_of_funds": 0.2}
    trend = {"standalone_value": -2.823628, "learning_rate": "5 / year", "value_trend": "0.3576678 / year"}
    scenario = {"domain": "technology-adoption", "start": [0.0045], "parameters": market | trend}
    assert bifmech.load(scenario | {"plan": {"min_step": "1 year"}}).plan().verdict == "no-gain"


def test_a_level_that_a_crowded_tumour_cannot_reach_is_no_verdict_on_the_drug():
    plan = bifmech.load({"domain": "tumour-competition", "parameters": {"counts": [0.8, 0.1], "capacity": 1}}).plan()
    assert "nothing to put off" in plan.headline
    assert "never passes 112% of its first value" in plan.answer["What happens"]  # 1 / 0.9, rounded up


def test_a_delay_is_set_beside_the_maximum_dose(example):
    assert "at its maximum up to the horizon, after 451 days" in example("tumour-adaptive-therapy").plan().reason


def test_the_fastest_schedule_does_not_run_on_after_it_has_arrived():
    plan = bifmech.load({"domain": "technology-adoption", "plan": {"objective": "time", "horizon": "60 year"}}).plan()
    assert plan.schedule[-1].end < 2 * plan.arrival


def test_a_horizon_with_more_digits_than_a_schedule_keeps_is_planned_for():
    plan = {"objective": "time", "horizon": "4.311042367674264 year", "margin": 0}
    found = bifmech.load("adoption-stepping-stone").changed(min_step=None, **plan).plan(explain=False)
    assert found.arrival <= 4.311042367674264


def test_a_hollow_marker_can_be_seen():
    lines = []
    render(lambda canvas: lines.extend(canvas.subplots().plot([0], [0], "o", markerfacecolor="white")), (2, 2), [])
    assert lines[0].get_markeredgewidth() > 0
