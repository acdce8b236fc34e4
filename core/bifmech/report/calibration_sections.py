"""A calibration in words and tables: the fit, what the data can say, and the forecast check."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bifmech.report.calibration_figures import fit_figures, forecast_figures, panels_of
from bifmech.report.parts import Section, Table, shown
from bifmech.simulation.problem import Problem
from bifmech.studies.calibration.results import Calibration, Estimate, GroupFit

_MOST_NAMED = 9  # in one sentence
_RARE = 0.05  # of the sets that fit: what fewer show lies outside the intervals
_SCALES = {"lognormal": " in logarithms", "logit-normal": " in logits"}


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        return f"{', '.join(names[: _MOST_NAMED - 1])} and {len(names) - _MOST_NAMED + 1} more"
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def _where(names: Sequence[str], among: int) -> str:
    """Which of several fits or series a sentence is about."""
    if among == 1:
        return ""
    return f" for all {among}" if len(names) == among else f" for {_listed(names)}"


def _span(values: Sequence[float], show: Callable[[float], str] = shown) -> str:
    low, high = show(min(values)), show(max(values))
    return low if low == high else f"{low} to {high}"


def _streaks(fits: Sequence[GroupFit]) -> str:
    streaky = [fit for fit in fits if fit.correlation]
    if not streaky:
        return "The residuals show no streaks."
    where = _where([fit.name for fit in streaky], len(fits))
    factor = _span([fit.widening for fit in streaky], "{:.1f}".format)
    return (
        f"The residuals run in streaks{where}, so each measurement says less than an independent one would. "
        f"To allow for that, the errors are taken as {factor} times as large in working out the intervals."
    )


def _points_table(calibration: Calibration) -> Table:
    rows = []
    for panel in panels_of(calibration):
        readings, curve = panel.readings, panel.curve
        fitted = map(panel.at_rows, (curve.best, curve.low, curve.high))
        columns = (panel.series.times, readings.values, readings.censored, *fitted)
        measured = ~np.isnan(readings.values)
        cells = zip(*(column[measured].tolist() for column in columns), strict=True)
        rows += [[panel.series.name, panel.label, *row] for row in cells]
    headings = ["Series", "Quantity", "Time", "Measured", "Below limit", "Best fit", "Band, low", "Band, high"]
    return Table("calibration-points", "Every measurement, with the fit and its band.", headings, rows, on_page=False)


def _fit_section(calibration: Calibration, time_unit: str) -> Section:
    fits, settings, count = calibration.fits, calibration.settings, len(calibration.series)
    opening = f"The model was fitted to {sum(fit.points for fit in fits):,} measurements in {Path(settings.data).name}"
    if count > 1 and not settings.together:
        opening += f", each of its {count} series apart"
    elif count > 1:
        opening += f", its {count} series together" + f" for each {settings.together}" * (len(fits) > 1)
    errors = {one.error for one in settings.observe.values()}
    scale = _SCALES.get(min(errors), "") if len(errors) == 1 else ", each quantity on the scale of its errors"
    text = [f"{opening}. The root mean square error is {_span([fit.rmse for fit in fits])}{scale}.", _streaks(fits)]
    rows = [[fit.name, fit.points, fit.rmse, fit.correlation or None, fit.bistable] for fit in fits]
    headings = ["Fit", "Measurements", "Root mean square error", "Correlation in streaks", "Share of sets bistable"]
    tables = [Table("calibration-fits", "Each fit.", headings, rows)] * (len(fits) > 1)
    figures = fit_figures(calibration, time_unit)
    tables.append(_points_table(calibration))
    return Section("calibration", "The fit to the data", text, figures, tables, calibration.to_dict())


def _remark(estimate: Estimate) -> str:
    remarks = [f"on its {estimate.on_bound} bound"] * bool(estimate.on_bound)
    remarks += ["not identified"] * (not estimate.identified)
    return ", ".join(remarks) or "its interval ends at a bound" * estimate.reaches_bound


def _estimate_table(name: str, caption: str, found: Sequence[tuple[str, str, Estimate]], *, in_full: bool) -> Table:
    first = int(len({owner for owner, _, _ in found}) == 1)  # one fit needs no column to name it
    rows = [[owner, unknown, one.value, *one.interval, one.unit, _remark(one)][first:] for owner, unknown, one in found]
    headings = ["Series", "Parameter", "Estimate", "95% interval from", "to", "Unit", "Remark"][first:]
    return Table(name, caption, headings, rows, in_full=in_full)


def _doubts(found: Sequence[tuple[str, str, Estimate]]) -> list[str]:
    by_unknown: dict[str, dict[str, Estimate]] = {}
    for owner, unknown, estimate in found:
        by_unknown.setdefault(unknown, {})[owner] = estimate
    open_, bound = [], []
    for unknown, estimates in by_unknown.items():
        if owners := [owner for owner, one in estimates.items() if not one.identified]:
            open_.append(unknown + _where(owners, len(estimates)))
        if owners := [owner for owner, one in estimates.items() if one.on_bound]:
            bound.append(unknown + _where(owners, len(estimates)))
    text = []
    if open_:
        text.append(
            f"Not identified: {'; '.join(open_)}. Values far apart fit about as well, so the bounds decide the "
            "interval, and the estimate by itself means little."
        )
    if bound:
        text.append(
            f"On a bound: {'; '.join(bound)}. The best fit is at an end of the range that was allowed. If values "
            "beyond it are possible, widen it."
        )
    return text or ["The data identify every estimate, and none is on a bound."]


def _bistability(fits: Sequence[GroupFit], lever: str) -> str:
    shares = {fit.name: fit.bistable for fit in fits if fit.bistable is not None}
    if not shares:
        return "Whether the parameter sets that fit are bistable is not known, as not all equilibria could be listed."
    span = _span(list(shares.values()), "{:.0%}".format)
    where = _where(list(shares), len(fits)) if len(shares) < len(fits) else ""
    text = f"With every {lever} at baseline, {span} of the parameter sets that fit{where} are bistable: they have more "
    text += "than one stable state. "
    if max(shares.values()) < _RARE:
        return text + "So no lock-in shows, given the values that were not estimated."
    if min(shares.values()) > 1 - _RARE:
        return text + "So there is lock-in, given the values that were not estimated."
    if len(shares) == 1:
        return text + "So the data leave it open whether there is lock-in."
    return text + "The table of fits has each share."


def _estimates_section(calibration: Calibration, lever: str) -> Section:
    shared, own = [], []
    for fit in calibration.fits:
        for one in calibration.unknowns:
            if calibration.is_own(one):
                own += [(part.name, one.name, part.estimates[one.name]) for part in fit.parts]
            else:
                shared.append((fit.name, one.name, fit.parts[0].estimates[one.name]))
    tables = []
    if shared:
        caption = "Estimates. They take the place of the scenario's own values, and time 0 is a series' first row."
        tables.append(_estimate_table("calibration-estimates", caption, shared, in_full=True))
    if own:
        tables.append(_estimate_table("calibration-own-estimates", "Each series' own estimates.", own, in_full=False))
    text = [*_doubts(shared + own), _bistability(calibration.fits, lever)]
    return Section("estimates", "What the data can and cannot say", text, tables=tables)


def _forecast_verdict(fits: Sequence[GroupFit], quantity: str, column: str) -> str:
    forecasts = {fit.name: fit.forecasts[quantity] for fit in fits if quantity in fit.forecasts}
    losers = [name for name, one in forecasts.items() if not one.wins]
    if not losers:
        return f"For {column}, the model beats both naive forecasts{_where(list(forecasts), len(fits))}."
    if len(fits) == 1:
        (only,) = forecasts.values()
        rival = "the mean so far" if only.mean_so_far < only.last_value else "the last value"
        errors = f"{shown(only.model)} against {shown(min(only.mean_so_far, only.last_value))}"
        return f"For {column}, the model loses to {rival}, with an error of {errors}. Do not rely on its forecasts."
    beats_mean = sum(one.model < one.mean_so_far for one in forecasts.values())
    beats_last = sum(one.model < one.last_value for one in forecasts.values())
    return (
        f"For {column}, the model beats the mean so far in {beats_mean} of {len(forecasts)} fits, and the last value "
        f"in {beats_last}. It loses to at least one of them for {_listed(losers)}; do not rely on its forecasts there."
    )


def _forecast_section(calibration: Calibration, time_unit: str) -> Section:
    fits, observe = calibration.fits, calibration.settings.observe
    text = []
    if any(fit.forecasts for fit in fits):
        text.append(
            "The model was fitted again to the first two thirds of each series, and made to forecast the rest. "
            "The naive forecasts are that the mean so far, or the last value, stays as it is."
        )
    checked = [name for name in observe if any(name in fit.forecasts for fit in fits)]
    text += [_forecast_verdict(fits, name, observe[name].column) for name in checked]
    if unchecked := [fit.name for fit in fits if not fit.forecasts]:
        text.append(
            f"There are too few measurements to hold some back and check a forecast{_where(unchecked, len(fits))}."
        )
    rows = [
        [fit.name, observe[name].column, one.model, one.mean_so_far, one.last_value, one.wins]
        for fit in fits
        for name, one in fit.forecasts.items()
    ]
    headings = ["Fit", "Quantity", "Model", "Mean so far", "Last value", "Model wins"]
    table = Table("calibration-forecasts", "Root mean square error in the last third.", headings, rows)
    return Section("forecast", "Can it forecast?", text, forecast_figures(calibration, time_unit), [table] * bool(rows))


def calibration_sections(calibration: Calibration, problem: Problem) -> list[Section]:
    domain = problem.model.domain
    return [
        _fit_section(calibration, domain.time_unit),
        _estimates_section(calibration, domain.words().lever),
        _forecast_section(calibration, domain.time_unit),
    ]


def warnings(calibration: Calibration) -> list[str]:
    """What a plan's first screen must say of the fit behind it, in short."""
    fits, text = calibration.fits, []
    estimates = [
        (name, part.estimates[name]) for fit in fits for part in fit.parts for name in calibration.settings.estimate
    ]
    if open_ := list(dict.fromkeys(name for name, one in estimates if not one.identified)):
        text.append(f"The data do not identify {_listed(open_)}.")
    if bound := list(dict.fromkeys(name for name, one in estimates if one.on_bound)):
        text.append(f"The best fit is on a bound of {_listed(bound)}.")
    if losers := [fit.name for fit in fits if not all(one.wins for one in fit.forecasts.values())]:
        text.append(
            f"The model forecast the last third of the data worse than a naive guess{_where(losers, len(fits))}."
        )
    shares = [fit.bistable for fit in fits if fit.bistable is not None]
    if shares and _RARE <= (share := float(np.mean(shares))) <= 1 - _RARE:
        text.append(f"The data leave it open whether there is lock-in: there is in {share:.0%} of the sets.")
    return text
