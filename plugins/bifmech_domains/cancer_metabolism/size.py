"""What the plan does to a tumour whose growth is assumed to follow its ATP."""

import math
from typing import Any

from bifmech import COLOURS, Figure, Outcome, Section, Study, Table, legend_below

_DOUBLED = "size > 200 %"


def _doubling(study: Study, outcome: Outcome) -> str:
    """In the state that it comes to once all treatment has gone."""
    x, y, _ = outcome.rest
    rate = float(study.domain.growth_rate({lever.name: 0.0 for lever in study.levers}, x, y))
    if not rate:
        return "stays the same size"
    return f"{'doubles' if rate > 0 else 'halves'} every {Table.shown(math.log(2) / abs(rate))} days"


def section(study: Study) -> Section:
    plan, size = study.plan(), study.domain.size
    cases = {"Untreated": study.simulate()} | ({"With the plan": plan.outcome} if plan.schedule else {})
    ends = {"progression": study.settings.event, "double its size": _DOUBLED}
    days = {end: {name: done.time_of(condition) for name, done in cases.items()} for end, condition in ends.items()}
    text = [
        f"Size rests on an assumption, not on data: the tumour is taken to grow by {size.growth:.3g} a day for each "
        f"unit of ATP above {size.maintenance:g}, and to shrink below that."
    ]
    gained = {}
    for end, times in days.items():
        untreated, treated = times["Untreated"], times.get("With the plan")
        if untreated is not None and treated is not None:
            gained[end] = treated - untreated
            change = f"{Table.shown(abs(gained[end]))} days {'longer' if gained[end] >= 0 else 'less'}"
            text.append(f"With the plan it takes {change} to {'reach progression' if end == 'progression' else end}.")
    rows = [
        [name, *(times[name] or "never" for times in days.values()), _doubling(study, done)]
        for name, done in cases.items()
    ]
    columns = ["", "Days to progression", "Days to double its size", "In the long run it"]
    table = Table("size", "Growth under that assumption.", columns, rows)

    def draw(canvas: Any) -> None:
        axes = canvas.subplots()
        for (name, done), style, colour in zip(cases.items(), (":", "-"), (COLOURS[-1], COLOURS[0]), strict=False):
            axes.plot(done.time, done.reading("size"), style, color=colour, label=name)
        axes.set(xlabel="Time (days)", ylabel="Size over first size (assumed)")
        legend_below(canvas, axes)

    figure = Figure("size", "The tumour's size, if growth follows ATP as assumed.", draw)
    return Section(
        "size", "Size (assumed)", text, [figure], [table], {"days": days, "days_gained": gained.get("progression")}
    )
