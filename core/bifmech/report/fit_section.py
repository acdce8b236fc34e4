"""The section for a fit to choices."""

from typing import Any

import numpy as np

from bifmech.report.charts import label_share
from bifmech.report.colours import COLOURS
from bifmech.report.parts import Figure, Section, Table, shown
from bifmech.studies.fitting import Fit, Interval

_MEANINGS = {
    "unbounded": "the best fit is Nash play, so the data set no upper limit on precision",
    "zero": "the choices follow the payoffs no better than chance, so the temperature is infinite",
    "not identified": "a whole range of temperatures fits these choices equally well",
}


def _span(interval: Interval | None) -> str | None:
    return interval and f"{shown(interval[0])} to {'unbounded' if interval[1] is None else shown(interval[1])}"


def fit_section(fit: Fit) -> Section:
    facts = fit.to_dict()
    text = [
        f"The log-likelihood is {fit.log_likelihood:.3f}, without binomial coefficients, with each game on "
        "its likeliest stable branch."
    ]
    text += [
        f"Lambda for {e.name} is {e.status}: {_MEANINGS[e.status]}." for e in fit.estimates if e.status in _MEANINGS
    ]
    text.append(
        "Choices reveal only payoff differences divided by the temperature, so these values hold for "
        "payoffs in the data's units."
    )
    rows = [
        [
            e["population"],
            e["status"] if e["lambda"] is None else f"{e['lambda']:.7g}",
            e["temperature"],
            _span(e["interval"]),
            _span(e["bootstrap"]),
        ]
        for e in facts["estimates"]
    ]
    columns = ["Population", "Lambda (1/T)", "Temperature", "95% profile interval", "95% bootstrap by group"]

    def profile(canvas: Any) -> None:
        axes = canvas.subplots()
        for estimate in fit.estimates:
            places = estimate.near(80, 1.6)
            axes.plot(np.exp(places), estimate.profile(places) - estimate.height, label=estimate.name)
        axes.axhline(-1.92, color=COLOURS[7], linestyle=":", label="95% limit")
        axes.set(xlabel="Lambda (1/T)", ylabel="Log-likelihood below the best", ylim=(-6, 0.3))
        axes.legend()

    def shares(canvas: Any) -> None:
        axes = canvas.subplots()
        axes.plot([0, 1], [0, 1], ":", color=COLOURS[7])
        for seen, fitted, marker, name in zip(
            fit.choices.first / fit.choices.total, fit.fitted_shares(), "o^", ("Row", "Column"), strict=True
        ):
            axes.plot(fitted, seen, marker, label=name)
        label_share(axes.xaxis, "Fitted share of the first action")
        label_share(axes.yaxis, "Observed share")
        axes.legend()

    figures = [
        Figure("fit-profile", "The profile likelihood.", profile),
        Figure("fit-shares", "Observed against fitted choices.", shares),
    ]
    return Section(
        "fit",
        "Fitted temperatures",
        text,
        figures,
        [Table("fit", "Maximum-likelihood estimates.", columns, rows)],
        facts,
    )
