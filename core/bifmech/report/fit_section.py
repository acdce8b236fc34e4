"""The section for a fit to choices."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from bifmech.planning.wording import listed, show_amount
from bifmech.report.charts import label_share, legend_below
from bifmech.report.colours import COLOURS
from bifmech.report.parts import Figure, Section, Table, shown
from bifmech.studies.bootstrap import MOST_RESAMPLED
from bifmech.studies.estimates import DROP
from bifmech.studies.fitting import Fit, Interval
from bifmech.studies.goodness import Comparison, pooled

_MEANINGS = {
    "unbounded": "the best fit is Nash play, so the data set no upper limit on precision",
    "zero": "the choices follow the payoffs no better than chance, so the temperature is infinite",
    "not identified": "a whole range of temperatures fits these choices equally well",
}
_SEARCHES = {
    "complete": "every stable equilibrium was tried",
    "searched": (
        "the equilibria tried were Gambit's, from uniform play, and the stable ones on every branch that a search "
        "found, which is no proof that there are no others"
    ),
    "from uniform": (
        "only Gambit's equilibrium, from uniform play, was tried; a game so large is not searched for others, and "
        "one of them may fit better"
    ),
}
_SMALLEST_P = 0.001  # that is printed; a simulated one goes little lower
_MOST_NAMED = 12  # columns in one sentence
_CURVE_POINTS = 80
_CURVE_WIDTH = 1.6  # times the interval, so that the curve is seen to cross the limit


def fit_section(fit: Fit) -> Section:
    text = [_verdict(fit), *_estimates_in_words(fit)]
    if not fit.goodness.fits:
        text.append(
            "The plain profile interval assumes that the model is right, so it may be far too narrow. The widened one "
            f"treats the misfit as extra noise, with {shown(fit.goodness.dispersion)} times the variance of "
            "independent choices. If people do not play an equilibrium, lambda only marks the nearest one."
        )
    text += [
        f"Lambda for {e.name} is {e.status}: {_MEANINGS[e.status]}." for e in fit.estimates if e.status in _MEANINGS
    ]
    text += [
        _equilibria(fit),
        f"The log-likelihood is {fit.log_likelihood:,.3f}, without binomial or multinomial coefficients. Choices "
        "reveal only payoff differences divided by the temperature, so these values hold for the game's payoffs in "
        "their given units.",
    ]
    if len(fit.estimates) > MOST_RESAMPLED and _has_groups(fit):
        text.append(f"There is no bootstrap by group for more than {MOST_RESAMPLED} temperatures.")
    if unread := list(fit.choices.unread):
        more = f" and {len(unread) - _MOST_NAMED} more" * (len(unread) > _MOST_NAMED)
        text.append(f"These columns were not read: {', '.join(unread[:_MOST_NAMED])}{more}.")
    shares = "Observed against expected shares, one mark for each action" + " in each group" * _has_groups(fit)
    figures = [
        Figure("fit-profile", "The profile likelihood, which gives the plain interval.", partial(_draw_profile, fit)),
        Figure("fit-shares", f"{shares}. A perfect fit lies on the dotted line.", partial(_draw_shares, fit)),
    ]
    if all(estimate.status == "not identified" for estimate in fit.estimates):
        del figures[0]  # the profile is level
    tables = [*_estimate_tables(fit), _shares_table(fit)]
    return Section("fit", "Fitted temperatures", text, figures, tables, fit.to_dict())


def _has_groups(fit: Fit) -> bool:
    return len({one.group for one in fit.comparisons}) > 1


def _has_games(fit: Fit) -> bool:
    return len({one.game for one in fit.comparisons}) > 1


def _verdict(fit: Fit) -> str:
    goodness = fit.goodness
    freedom = goodness.degrees_of_freedom
    p_value = f"p < {_SMALLEST_P}" if goodness.p_value < _SMALLEST_P else f"p = {goodness.p_value:.2g}"
    p_value += ", by simulation, as some expected counts are small" * goodness.simulated
    deviance = f"deviance is {goodness.deviance:,.1f} on {freedom:,} degree{'s' * (freedom != 1)} of freedom"
    if goodness.fits and not freedom:
        return (
            f"The fit cannot be tested: the {deviance}, since there are no more free shares than temperatures. "
            "A close match is no evidence for the model."
        )
    if goodness.fits:
        return f"The choices are consistent with the fitted equilibrium: the {deviance} ({p_value})."
    cause = " Differences between groups, or a person's repeated choices, can cause this too." * _has_groups(fit)
    return (
        "The model does not fit: these choices are further from every equilibrium tried than chance explains. "
        f"The {deviance} ({p_value}). {_largest_gap(fit)}{cause}"
    )


def _estimates_in_words(fit: Fit) -> list[str]:
    """Each with the interval that the test of fit supports."""
    kind = "widened 95%" if fit.widened else "95%"
    intervals = fit.widened or [estimate.interval for estimate in fit.estimates]
    return [
        f"Lambda{f' for {estimate.name}' * (len(fit.estimates) > 1)} is {shown(estimate.precision)} ({kind} interval "
        f"{_span(interval)}), so the temperature is {shown(estimate.temperature)} ({_temperature_span(interval)})."
        for estimate, interval in zip(fit.estimates, intervals, strict=True)
        if estimate.status == "estimated"
    ]


def _largest_gap(fit: Fit) -> str:
    def gaps(one: Comparison) -> Any:
        return np.abs(one.observed - one.expected).round(12)  # of two actions, the first is named

    worst = max(pooled(fit.comparisons), key=lambda one: gaps(one).max())
    action = int(gaps(worst).argmax())
    where = f" in game {worst.game}" * _has_games(fit)
    opening = "With the groups pooled, the" if _has_groups(fit) else "The"
    return (
        f"{opening} largest gap is for {worst.population}{where}: action {worst.actions[action]} has "
        f"{worst.observed[action]:.1%} of choices, against {worst.expected[action]:.1%} expected."
    )


def _equilibria(fit: Fit) -> str:
    """Which equilibrium is fitted, and among which."""
    searches = fit.choices.searches
    kinds = dict.fromkeys(searches.values())
    text = "Choices are set against the equilibrium that fits them best"
    apart = ["game"] * _has_games(fit) + ["group"] * _has_groups(fit)
    text += f", which may be another in each {' and '.join(apart)}." if apart else "."
    for kind in kinds:
        games = listed([name for name, search in searches.items() if search == kind])
        text += f" {f'In {games}' if len(kinds) > 1 else 'At each temperature'}, {_SEARCHES[kind]}."
    if len(fit.estimates) > 1 and (set(kinds) != {"complete"} or len(fit.estimates) > 2):
        text += (
            " The search over unequal temperatures climbs from the best point of a grid, and may miss a narrow peak."
        )
    if unstable := list(dict.fromkeys(one.game for one in fit.comparisons if not one.stable)):
        where = f" in {listed(unstable)}" * _has_games(fit)
        text += f" A fitted equilibrium{where} is unstable: learners at equal speeds would not settle there."
    return text


def _span(interval: Interval) -> str:
    low, high = interval
    return f"{shown(low)} to {'unbounded' if high is None else shown(high)}"


def _temperature_span(interval: Interval) -> str:
    low, high = interval
    return _span((1 / high if high else 0.0, 1 / low if low else None))


def _estimate_tables(fit: Fit) -> list[Table]:
    """One for lambda and one for the temperature, so that each interval is in its estimate's units."""
    kinds: dict[str, Sequence[Interval] | None] = {
        "95% profile interval": [estimate.interval for estimate in fit.estimates],
        "95% widened for misfit": fit.widened,
        "95% bootstrap by group": fit.bootstrap,
    }
    intervals = {heading: spans for heading, spans in kinds.items() if spans}
    precisions = []
    temperatures = []
    for estimate, *own in zip(fit.estimates, *intervals.values(), strict=True):
        precision = estimate.status if estimate.precision is None else show_amount(estimate.precision, digits=7)
        precisions.append([estimate.name, precision, *map(_span, own)])
        temperatures.append([estimate.name, estimate.temperature, *map(_temperature_span, own)])
    return [
        Table("fit", "Maximum-likelihood estimates.", ["Population", "Lambda (1/T)", *intervals], precisions),
        Table(
            "fit-temperatures", "The same, as temperatures.", ["Population", "Temperature", *intervals], temperatures
        ),
    ]


def _count(count: float) -> float:
    """A whole number is shown in full, and a weight to four digits."""
    return int(count) if count % 1 == 0 else float(count)


def _shares_table(fit: Fit) -> Table:
    has_games = _has_games(fit)
    rows = [
        [*[one.game] * has_games, one.population, action, _count(count), round(seen, 4), round(expected, 4)]
        for one in pooled(fit.comparisons)
        for action, count, seen, expected in zip(one.actions, one.counts, one.observed, one.expected, strict=True)
    ]
    columns = [*["Game"] * has_games, "Population", "Action", "Choices", "Observed share", "Expected share"]
    caption = "Observed and expected shares" + ", over all groups" * _has_groups(fit)
    return Table("fit-shares", f"{caption}.", columns, rows)


def _draw_profile(fit: Fit, canvas: Any) -> None:
    axes = canvas.subplots()
    for estimate in fit.estimates:
        places = estimate.near(_CURVE_POINTS, _CURVE_WIDTH)
        axes.plot(np.exp(places), estimate.profile(places) - estimate.height, label=estimate.name)
    axes.axhline(-DROP, color=COLOURS[7], linestyle=":", label="95% limit")
    axes.set(xlabel="Lambda (1/T)", ylabel="Log-likelihood below the best", ylim=(-6, 0.3))
    legend_below(canvas, axes)


def _draw_shares(fit: Fit, canvas: Any) -> None:
    axes = canvas.subplots()
    axes.plot([0, 1], [0, 1], ":", color=COLOURS[7])
    populations = dict.fromkeys(one.population for one in fit.comparisons)
    for population, marker in zip(populations, cycle("o^sD")):
        own = [one for one in fit.comparisons if one.population == population]
        expected = np.concatenate([one.expected for one in own])
        observed = np.concatenate([one.observed for one in own])
        axes.plot(expected, observed, marker, alpha=0.75, label=population)
    label_share(axes.xaxis, "Expected share")
    label_share(axes.yaxis, "Observed share")
    legend_below(canvas, axes)
