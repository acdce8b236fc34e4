"""The figures of a calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.report.charts import as_percent, legend_below
from bifmech.report.colours import COLOURS, PALE
from bifmech.report.parts import Figure
from bifmech.studies.calibration.measurements import Readings, Series
from bifmech.studies.calibration.noise import transformed
from bifmech.studies.calibration.results import Calibration, Curve, SeriesFit
from bifmech.studies.calibration.settings import Observed

_MOST_PANELS = 12
_ACROSS = 3
_WIDTH = 10.0  # inches
_WIDEST_PANEL = 6.0  # or its text would be too small on a phone
_ROW_HEIGHT = 2.3
_MARGIN = 0.25  # of the measurements' range, shown beyond it; a band or a forecast may go much further
_ERROR_LABELS = {"lognormal": "log ratio", "logit-normal": "difference in logit"}


@dataclass(frozen=True)
class Panel:
    """One quantity in one series."""

    title: str
    series: Series
    fit: SeriesFit
    observed: Observed
    readings: Readings
    curve: Curve

    @property
    def label(self) -> str:
        return f"{self.observed.column}, as a share of {self.observed.of}" if self.observed.of else self.observed.column

    def at_rows(self, values: Sequence[float]) -> Array:
        """Of a curve, its values at the series' own times."""
        return np.asarray(values)[np.searchsorted(self.fit.times, self.series.times)]

    @property
    def residuals(self) -> Array:
        error = self.observed.error
        return np.asarray(transformed(error, self.readings.values) - transformed(error, self.at_rows(self.curve.best)))


def _title(fit: str, series: str, fits: int) -> str:
    return series if fits == 1 or series.startswith(fit) else f"{fit}\n{series}"


def panels_of(calibration: Calibration) -> list[Panel]:
    return [
        Panel(
            _title(group.name, series.name, len(calibration.groups)),
            series,
            part,
            observed,
            readings,
            part.curves[name],
        )
        for group, fit in zip(calibration.groups, calibration.fits, strict=True)
        for series, part in zip(group.series, fit.parts, strict=True)
        for (name, observed), readings in zip(calibration.settings.observe.items(), series.readings, strict=True)
        if not np.isnan(readings.values).all()
    ]


def _some(calibration: Calibration) -> tuple[list[Panel], str]:
    """The panels of evenly spaced series, the planned one among them, and a sentence that says so."""
    names = calibration.series
    count = min(len(names), max(_MOST_PANELS // len(calibration.settings.observe), 1))
    shown = [names[place] for place in np.linspace(0, len(names) - 1, count).round().astype(int)]
    if calibration.planned_series and calibration.planned_series not in shown:
        shown[0] = calibration.planned_series
    remark = f" These are {count} of the {len(names)} series." * (count < len(names))
    return [panel for panel in panels_of(calibration) if panel.series.name in shown], remark


def _measured(axes: Any, panel: Panel, shown: Array, label: str, **style: Any) -> None:
    times, readings = panel.series.times, panel.readings
    exact, censored = shown & readings.exact, shown & readings.censored
    axes.plot(times[exact], readings.values[exact], "o", color="black", markersize=3, label=label, **style)
    if censored.any():
        below = "Below the detection limit"
        axes.plot(times[censored], readings.values[censored], "v", color=COLOURS[1], markersize=4, label=below)


def _frame(axes: Any, panel: Panel) -> None:
    """The scale of the errors, and limits that the measurements set."""
    values = panel.readings.values
    axes.set_yscale({"lognormal": "log", "logit-normal": "logit"}.get(panel.observed.error, "linear"))
    scale = axes.yaxis.get_transform()
    low, high = scale.transform(np.array([np.nanmin(values), np.nanmax(values)]))
    if high > low:
        axes.set_ylim(scale.inverted().transform(np.array([low, high]) + _MARGIN * (high - low) * np.array([-1, 1])))
    if panel.observed.of and axes.get_yscale() == "linear":
        as_percent(axes.yaxis)
    axes.set_ylabel(panel.label)


def _draw_fit(axes: Any, panel: Panel) -> None:
    series, curve = panel.series, panel.curve
    for place, (name, levels) in enumerate(series.levels.items(), 1):
        changes = series.times[np.diff(levels != 0, prepend=False)]  # a last row's level is 0
        spans = [(start, end - start) for start, end in changes.reshape(-1, 2)]
        colour = PALE[place % len(PALE)]
        height = 1 / len(series.levels)
        style = {"color": colour, "linewidth": 0, "transform": axes.get_xaxis_transform()}
        axes.broken_barh(spans, (1 - place * height, height), label=f"With {name.replace('_', ' ')}", **style)
    band = "95% of the parameter sets that fit"
    axes.fill_between(panel.fit.times, curve.low, curve.high, color=COLOURS[0], alpha=0.25, linewidth=0, label=band)
    axes.plot(panel.fit.times, curve.best, color=COLOURS[0], linewidth=1.3, label="Best fit")
    _measured(axes, panel, np.full(len(series.times), True), "Measured")
    _frame(axes, panel)


def _draw_residuals(axes: Any, panel: Panel) -> None:
    exact = panel.readings.exact
    axes.axhline(0, color=COLOURS[-1], linewidth=0.8)
    axes.plot(panel.series.times[exact], panel.residuals[exact], "o-", markersize=3, linewidth=0.6)
    axes.set_ylabel(f"{panel.label},\n{_ERROR_LABELS.get(panel.observed.error, 'difference')}")


def _draw_forecast(axes: Any, panel: Panel) -> None:
    cut, times = panel.fit.forecast_from, np.array(panel.fit.times)
    forecast = np.array(panel.curve.forecast)
    axes.axvline(cut, color=COLOURS[-1], linewidth=0.8)
    axes.plot(
        times[times <= cut], forecast[times <= cut], color=COLOURS[0], linewidth=1.3, label="Fit to the first part"
    )
    axes.plot(times[times >= cut], forecast[times >= cut], color=COLOURS[1], linewidth=1.3, label="Its forecast")
    _measured(axes, panel, panel.series.times <= cut, "Measured, and used")
    _measured(axes, panel, panel.series.times > cut, "Measured, and held back", markerfacecolor="white")
    _frame(axes, panel)


def _figure(
    name: str, caption: str, panels: Sequence[Panel], draw_panel: Callable[[Any, Panel], None], time_unit: str
) -> Figure:
    quantities = len({panel.label for panel in panels})
    across = min(len(panels), 4 if quantities == 2 else _ACROSS)  # a series' two quantities stay side by side
    down = ceil(len(panels) / across)

    def draw(canvas: Any) -> None:
        grid = [canvas.add_subplot(down, across, place + 1) for place in range(len(panels))]
        for axes, panel in zip(grid, panels, strict=True):
            draw_panel(axes, panel)
            if len(panels) > quantities:
                axes.set_title(panel.title, loc="left")
        for axes in grid[-across:]:
            axes.set_xlabel(f"Time ({time_unit}s)")
        if grid[0].get_legend_handles_labels()[1]:
            legend_below(canvas, *grid, columns=5)

    return Figure(name, caption, draw, (min(_WIDTH, _WIDEST_PANEL * across), _ROW_HEIGHT * down + 1))


def fit_figures(calibration: Calibration, time_unit: str) -> list[Figure]:
    panels, remark = _some(calibration)
    fit = "The measurements and the fit. The band is for the true course, not for single measurements."
    residuals = "Measured less fitted. Long runs on one side of zero mean that the model misses something."
    return [
        _figure("calibration-fit", fit + remark, panels, _draw_fit, time_unit),
        _figure("calibration-residuals", residuals + remark, panels, _draw_residuals, time_unit),
    ]


def forecast_figures(calibration: Calibration, time_unit: str) -> list[Figure]:
    panels, remark = _some(calibration)
    panels = [panel for panel in panels if panel.curve.forecast]
    caption = "Forecasts from the first two thirds of the measurements, against the rest."
    return [_figure("calibration-forecast", caption + remark, panels, _draw_forecast, time_unit)] if panels else []
