import numpy as np
import pytest
from scipy.integrate import simpson

import bifmech
from bifmech import Step
from reference import TABLE_2, scipy_tax, tax


def facts(study):
    sections, faults = study.sections()
    assert not faults
    return {section.name: section.facts for section in sections}


def test_section_6_2_payoffs_losers_and_tipping_rate(example):
    study = example("tax-section-6-2")
    found, during = facts(study), {"tax_row": 0.8, "tax_column": 0.5}
    gross = study.domain.accounts(study.domain.situation(during, study.settle(0.05, 0.14, during)[:, 0]))["gross"]
    assert gross == pytest.approx([3.674, 1.470], abs=1e-3)
    assert found["winners"]["baseline"] == pytest.approx([4.177, 3.302, 0], abs=1e-3)
    assert found["winners"]["reform"] == pytest.approx([7.280, 1.458, 0], abs=1e-3)
    assert found["winners"]["pareto_transfer"] == pytest.approx([3.302 - 1.458, 7.280 - 4.177], abs=2e-3)
    assert found["tax-tipping"]["smallest_rate"]["tax_row"] == pytest.approx(0.3384, abs=5e-5)
    assert "Car makers falls by 55.8%" in study.sections()[0][1].text[0]


def test_net_present_value_payback_and_break_even():
    study = tax(years=60, margin=0.1, objective="time", discount_rate="2 % / year")
    found, plan, times = facts(study)["appraisal"], study.plan(), np.linspace(0, 60, 121)

    def until(time):
        return scipy_tax(
            study, [Step(s.start, min(s.end, time), s.levers) for s in plan.schedule if s.start < time], time
        )

    gain = np.array([TABLE_2.welfare(*until(time)) for time in times]) - plan.welfare["unaided"]

    def for_all_time(rate):
        return simpson(gain * np.exp(-rate * times), x=times) + gain[-1] * np.exp(-rate * 60) / rate

    assert found["within_horizon"] == pytest.approx(simpson(gain * np.exp(-0.02 * times), x=times), abs=0.05)
    assert found["net_present_value"] == pytest.approx(for_all_time(0.02), abs=0.05)
    assert for_all_time(found["break_even_rate"]) == pytest.approx(0, abs=0.05)
    early = times <= found["payback_time"]
    assert simpson((gain * np.exp(-0.02 * times))[early], x=times[early]) == pytest.approx(0, abs=0.7)


def test_a_constant_changes_revenue_but_not_behaviour():
    plain, shifted = tax(), tax(parameters={"column": [[-8, -10], [-10, -6]]})
    assert shifted.plan().schedule == plain.plan().schedule
    assert facts(shifted)["appraisal"]["revenue"] == pytest.approx(
        facts(plain)["appraisal"]["revenue"] - 10 * plain.plan().cost
    )
    assert "refund" in shifted.sections()[0][-1].text[-1]


def test_the_cost_of_funds_and_rebates():
    free, costly = (
        facts(tax())["appraisal"],
        facts(tax(parameters={"cost_of_funds": 0.3}, discount_rate="0 / year"))["appraisal"],
    )
    undiscounted = facts(tax(discount_rate="0 / year"))["appraisal"]
    assert costly["net_present_value"] == pytest.approx(undiscounted["net_present_value"] - 0.3 * free["revenue"])
    levels = {"tax_row": 0.5, "tax_column": 0.0}
    domains = [tax(parameters={"rebate": rule}).domain for rule in ("payer", "equal", "none")]
    nets = [domain.accounts(domain.situation(levels, (1, 1)))["net"] for domain in domains]
    assert nets == [[10, 2], [7.5, 4.5], [5, 2]]


def test_regimes_move_in_small_steps_for_their_own_ends(example):
    study = example("tax-permanent")
    runs = {one.name: one.outcome for one in study.compare()}
    assert study.plan().verdict == "hold"
    for name in ("Anarchy", "Socialism", "Market"):
        assert all(np.abs(np.diff(levels)).max() <= 0.05 + 1e-9 for levels in runs[name].levels.values())
    assert runs["Socialism"].welfare[-1] > runs["Do nothing"].welfare[-1] + 0.01
    # The column sector would lose, so it neither taxes itself nor agrees to it.
    assert not runs["Anarchy"].levels["tax_column"].any()
    assert not runs["Market"].schedule


def test_adoption_builds_table_2_and_its_tipping_subsidies(example):
    study = example("adoption-two-sectors").changed({"noise": "error"}, objective="effort")
    game, heat = study.game()
    assert (game.row.tolist(), game.column.tolist(), heat) == (TABLE_2.row.tolist(), TABLE_2.column.tolist(), (1, 1))
    found = facts(study)
    assert [found["which-side"][f"subsidy_{side}"]["smallest_level"] for side in ("column", "row")] == pytest.approx(
        [1.938836, 2.773778], abs=1e-6
    )
    mass = found["lock-in"]["critical_mass"]["both"]
    assert [game.basin((share, share), 1, 1) for share in (mass - 1e-4, mass + 1e-4)] == [0, 2]
    assert found["lock-in"]["lock_in"]
    assert not found["support"]["holds_if_ended_a_year_early"]
    done = study.plan().outcome
    assert done.welfare == pytest.approx(TABLE_2.welfare(done.x, done.y))
    assert found["support"]["budget"] == pytest.approx(
        np.trapezoid(done.levels["subsidy_column"] * done.y + done.levels["subsidy_row"] * done.x, done.time),
        rel=1e-4,
    )


def test_both_domains_tax_alike():
    market = bifmech.load(
        {"domain": "technology-adoption", "parameters": {"max_subsidy": 0, "max_rate": 0.8}, "plan": {"margin": 0}}
    ).changed(objective="effort")
    assert market.plan().schedule == tax().plan().schedule


def test_a_trial_raises_the_temperature_and_costs_welfare(example):
    study = example("adoption-electric-vehicles")
    assert study.game({"trial_row": 0.5})[1] == (1.5, 0.8)
    assert study.domain.running_cost({"trial_row": 0.5}, 0.2, 0.2) == pytest.approx(0.5 * 0.3 * 1.2)
