"""Whether the market is locked in, and what the plan's support costs and achieves."""

from typing import Any

import numpy as np

from bifmech import COLOURS, Figure, Section, Step, Study, Table, label_share, legend_below, percent, rounded_up
from bifmech_domains.welfare import break_even


def _critical_mass(study: Study, moved: tuple[bool, bool]) -> float | None:
    """The share of the moved sides, the other staying as it is, from which adoption grows by itself."""
    start, shares = study.plan().start, np.linspace(1e-9, 1 - 1e-9, 65)
    top = study.settle(shares[-1], shares[-1])
    for _ in range(4):
        rest = study.settle(shares if moved[0] else start[0], shares if moved[1] else start[1])
        grows = np.abs(rest - top).max(axis=0) < 1e-9
        if grows[0] or not grows.any():
            return 0.0 if grows[0] else None
        shares = np.linspace(shares[grows.argmax() - 1], shares[grows.argmax()], 65)
    return float(shares[-1])


def lock_in(study: Study) -> Section:
    domain, plan, (game, heat) = study.domain, study.plan(), study.game()
    found = game.qre(*heat)
    if len(found) == 1:
        text = (
            f"There is no lock-in: the market has one equilibrium, {domain.describe(found[0].x, found[0].y)}, "
            "and goes there from anywhere."
        )
        return Section("lock-in", "Is there lock-in?", [text], facts={"lock_in": False, "critical_mass": None})
    locked = not study.simulate().lasts
    masses = {
        "both": _critical_mass(study, (True, True)),
        "row": _critical_mass(study, (True, False)),
        "column": _critical_mass(study, (False, True)),
    }
    names = dict(zip(masses, ("Both sides together", *(f"{side} alone" for side in domain.sides)), strict=True))
    rows = [
        [names[who], "no share is enough" if mass is None else percent(rounded_up(mass, 4 if mass > 0.999 else 3))]
        for who, mass in masses.items()
    ]
    text = (
        f"{'Yes' if locked else 'No'}. The market has two stable equilibria, and left alone it goes to "
        f"{domain.describe(*study.settle(*plan.start)[:, 0])}."
    )
    caption = f"The critical mass: the share on {domain.technologies[0]} from which it spreads with no support."
    table = Table("critical-mass", caption, ["If this many adopt at once", "Critical mass"], rows)
    return Section(
        "lock-in", "Is there lock-in?", [text], tables=[table], facts={"lock_in": locked, "critical_mass": masses}
    )


def support(study: Study) -> Section:
    domain, plan, idle = study.domain, study.plan(), study.simulate()
    done, end = plan.outcome, plan.schedule[-1].end
    books = domain.accounts(done.exposure, done.x, done.y)
    spent = {name: done.integral(sum(flows)) for name, flows in books.items()}
    sensitivity, appraised = break_even(done)
    early = study.simulate(
        [Step(step.start, min(step.end, end - 1), step.levers) for step in plan.schedule if step.start < end - 1]
    )
    budget = spent["subsidies"] + spent["programmes"]
    runs = (
        f"Over the first {end:.6g} years, support" if plan.verdict == "hold" else f"Support ends at year {end:.6g}, and"
    )
    raises = f" Taxes raise {spent['revenue']:,.4g}." if spent["revenue"] else ""
    text = [
        f"{runs} pays out {budget:,.4g} {domain.currency}.{raises} Subsidies and taxes are transfers, so welfare "
        "counts only what it costs to fund them.",
        sensitivity,
    ]
    if plan.switches:
        text.append(
            f"If support ends a year early, {'the switch still holds' if early.lasts else 'adoption falls back'}."
        )

    def draw(canvas: Any) -> None:
        panels = canvas.subplots(1, 2, sharey=True)
        cases = [
            ("With the plan", plan.outcome, "-", 0),
            ("Ended a year early", early, "--", 1),
            ("No support", idle, ":", 7),
        ]
        for side, axes in enumerate(panels):
            axes.axvspan(plan.schedule[0].start, end, color="#EEEEEE", label="Support")
            for label, outcome, style, colour in cases:
                axes.plot(outcome.time, (outcome.x, outcome.y)[side], style, color=COLOURS[colour], label=label)
            axes.set(title=domain.sides[side], xlabel="Time (years)")
        label_share(panels[0].yaxis, f"On {domain.technologies[0]}")
        legend_below(canvas, *panels, columns=4)

    facts = {"budget": budget, **spent, "until": end, "holds_if_ended_a_year_early": early.lasts, **appraised}
    return Section(
        "support",
        "The support and its budget",
        text,
        [Figure("s-curves", "Adoption on each side.", draw, (8.0, 3.3))],
        facts=facts,
    )
