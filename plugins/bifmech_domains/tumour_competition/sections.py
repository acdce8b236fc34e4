"""The tumour's cell types and how they compete, and the course of doses."""

from itertools import combinations
from typing import Any

import numpy as np

from bifmech import COLOURS, Figure, Section, Study, Table, legend_below, percent
from bifmech_domains.treatments.calendar import calendar

_MOST_COMPARED = 4  # types, whose pairs are each put in words
_PAST_PROGRESSION = 1.05  # of its time, up to which figures run
_LEAST_DRAWN = 1e-10  # of the first size


def _contest(study: Study, level: dict[str, float], first: int, second: int) -> str:
    """What two types come to by themselves, from how each grows when it is rare and there is no crowding."""
    domain = study.domain
    pure = np.eye(len(domain.types)).tolist()

    def lead_when_rare(rare: int, common: int) -> float:
        rates = np.subtract(domain.growth_rates(level, pure[common]), domain.death)
        return float(rates[rare] - rates[common])

    one, other = domain.types[first], domain.types[second]
    leads = np.sign([lead_when_rare(first, second), lead_when_rare(second, first)])
    if (leads == leads[0]).all():
        outcomes = {1: "coexist", 0: "grow alike", -1: "each keep the other out, so the first to be common wins"}
        return f"{one} and {other} cells {outcomes[leads[0]]}"
    return f"{one} cells outgrow {other} cells" if leads[0] > leads[1] else f"{other} cells outgrow {one} cells"


def _shown_until(study: Study) -> float:
    done = study.plan().outcome
    return float(min(_PAST_PROGRESSION * (done.event_time or done.cure_time or np.inf), done.time[-1]))


def tumour(study: Study) -> Section:
    domain, done = study.domain, study.plan().outcome
    untreated = {lever.name: 0.0 for lever in study.levers}
    cases = {"Untreated": untreated}
    cases |= {
        f"At the peak of the most {one.name} that may be kept up": untreated
        | {one.name: one.steady_peak(one.sustainable)}
        for one in study.levers
    }
    text = []
    if 1 < len(domain.types) <= _MOST_COMPARED:
        pairs = list(combinations(range(len(domain.types)), 2))
        contests = {case: "; ".join(_contest(study, level, *pair) for pair in pairs) for case, level in cases.items()}
        text.append(" ".join(f"{case}, with room to grow: {contest}." for case, contest in contests.items()))
    size = sum(domain.counts)
    shares = [count / size for count in domain.counts]
    rates = {
        case: np.subtract(domain.growth_rates(level, shares), domain.death).tolist() for case, level in cases.items()
    }
    rows = [
        [name, percent(shares[place]), *(own[place] for own in rates.values())]
        for place, name in enumerate(domain.types)
    ]
    caption = "Growth less death, a day, in the first mix of types and with no crowding."
    table = Table("cell-types", caption, ["Cell type", "Share at first", *rates], rows)

    def draw(canvas: Any) -> None:
        axes = canvas.subplots()
        shown = done.time <= _shown_until(study)
        for place, name in enumerate(domain.types):
            count = np.maximum(done.reading(f"count.{name}")[shown] / size, _LEAST_DRAWN)
            axes.plot(done.time[shown], count, color=COLOURS[place % len(COLOURS)], label=name)
        axes.set(yscale="log", xlabel="Time (days)", ylabel="Cells, over the tumour's first size")
        legend_below(canvas, axes)

    figure = Figure("cell-types", f"Each cell type {'under the plan' if done.schedule else 'untreated'}.", draw)
    return Section("tumour", "The tumour", text, [figure], [table])


def dosing(study: Study) -> Section:
    done, drugs = study.plan().outcome, study.domain.drugs
    given = [name for name in drugs if done.exposure[name].any()]
    text, tables, facts = calendar(study)
    facts["peak_concentration"] = {name: done.peak_exposure[name] / drugs[name].volume for name in given}
    peaks = [f"{name} at {Table.shown(peak)} mg/L" for name, peak in facts["peak_concentration"].items()]

    def draw(canvas: Any) -> None:
        panels = canvas.subplots(len(given), sharex=True, squeeze=False)[:, 0]
        for axes, name in zip(panels, given, strict=True):
            axes.plot(done.time, done.exposure[name] / drugs[name].volume, linewidth=1, label="Concentration")
            if drugs[name].max_concentration:
                axes.axhline(drugs[name].max_concentration, color="black", linestyle=":", label="Cap")
            axes.set(ylabel=f"{name}\n(mg/L)", xlim=(0, _shown_until(study)))
        panels[-1].set_xlabel("Time (days)")
        legend_below(canvas, *panels)

    figure = Figure("concentration", "Each drug's concentration.", draw, (6.0, 1.2 + 1.6 * len(given)))
    text = [f"The concentration peaks for {', and for '.join(peaks)}.", *text]
    return Section("dosing", "The course of treatment", text, [figure], tables, facts)
