"""Figures of the Markov chains and of the topological charge."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from lqcd_gan import stats
from lqcd_gan.report.canvas import BLUE, GREY, ORANGE, Plot, error_bars, legend, note_if_empty, panels

FLOW_TIME = "flow time $t/a^2$"
DENSITY_AXES = ("$Q$", "probability density")
QUANTITIES = {
    "chi_quarter_mev": r"$\chi^{1/4}$ [MeV]",
    "chi_quarter": r"$a\chi^{1/4}$",
    "q2": r"$\langle Q^2\rangle$",
}
_MAX_FLOW_LINES = 60
_MAX_HISTORY = 5000
_MAX_BINS = 150


class Sample(NamedTuple):
    """Charges float[n], and the function that averages any float[n] over them, with its true error."""

    charge: np.ndarray
    mean_fn: Callable[[np.ndarray], stats.Estimate]

    @classmethod
    def along(cls, charge: np.ndarray, timeline: stats.Timeline) -> "Sample":
        """Monte Carlo charges."""
        return cls(charge, lambda values: stats.average(values, timeline).mean)

    @classmethod
    def in_rows(cls, charge: np.ndarray, row_length: int) -> "Sample":
        """Generated charges."""
        return cls(charge, lambda values: stats.mean_over_rows(values, row_length))


def thermalization(hot: Sequence[np.ndarray], cold: Sequence[np.ndarray], mean: stats.Estimate) -> Plot:
    """The plaquette histories float[sweeps + 1] of each start, and the mean of the measurements."""
    figure, (early, late) = panels(("sweep", "plaquette"), ("sweep", "plaquette"))
    unnamed = {ORANGE: "hot start", BLUE: "cold start", "grey": "stored field"}
    for history in (*hot, *cold):
        colour = ORANGE if history[0] < 0.1 else BLUE if history[0] > 0.9999 else "grey"
        early.plot(history[:31], ".-", color=colour, linewidth=1, label=unnamed.pop(colour, None))
        late.plot(history, color=colour, linewidth=0.7, alpha=0.8)
    for panel in (early, late):
        panel.axhline(mean.value, color="black", linewidth=1, linestyle="--", label="measurements")
    if np.isfinite(mean.error):
        late.axhspan(mean.value - mean.error, mean.value + mean.error, color="black", alpha=0.25, zorder=3)
    settled = np.concatenate([history[len(history) // 2 :] for history in (*hot, *cold)]) - mean.value
    if reach := 2 * np.abs(settled).max():
        late.set_ylim(mean.value - reach, mean.value + reach)
    legend(early)
    caption = (
        "The plaquette from each start: the first sweeps, and the whole thermalisation magnified. "
        f"The measured configurations average {mean}."
    )
    return Plot("plaquette", caption, figure)


def charge_along_flow(times: np.ndarray, charge: np.ndarray, results: stats.Results) -> Plot:
    """Q, float[n, k], at `times` float[k], beside the susceptibility of `results.by_flow_time`."""
    name = _best_quantity(next(iter(results.by_flow_time.values())))
    figure, (lines, mean) = panels((FLOW_TIME, "$Q$"), (FLOW_TIME, QUANTITIES[name]))
    shown = charge[:: -(-len(charge) // _MAX_FLOW_LINES)]
    lines.plot(times, shown.T, "-" if len(times) > 1 else ".", color=BLUE, linewidth=0.7, alpha=0.5)
    error_bars(mean, {time: row[name] for time, row in results.by_flow_time.items()})
    note_if_empty(mean)
    caption = (
        f"The charge along the flow for {len(shown)} of {len(charge)} configurations, and the "
        "susceptibility of all of them. Hollow points are unreliable."
    )
    return Plot("charge_flow", caption, figure)


def charge_history(charge: np.ndarray, timeline: stats.Timeline) -> Plot:
    """Q, float[n], in Monte Carlo time, one chain after another."""
    figure, (panel,) = panels(("measurement", "$Q$"))
    figure.set_size_inches(10, 2.8)
    shown, chain = charge[:_MAX_HISTORY], timeline.chain[:_MAX_HISTORY]
    for parity, colour in enumerate((BLUE, GREY)):
        values = np.where(chain % 2 == parity, shown, np.nan)
        panel.plot(values, ".-", color=colour, linewidth=0.5, markersize=2)
    which = "" if len(shown) == len(charge) else f" of the first {len(shown)} measurements"
    caption = f"The charge{which} in Monte Carlo time. Chains follow one another, in alternating colours."
    return Plot("charge_history", caption, figure)


def histogram(real: Sample | None, generated: Sample | None) -> Plot:
    """The distributions of the charge; either may be missing."""
    figure, (panel,) = panels(DENSITY_AXES)
    figure.set_size_inches(10, 3.9)
    draw_histograms(panel, real, generated)
    return Plot(
        "charge_histogram", "The distribution of the charge. Error bars allow for correlations.", figure
    )


def draw_histograms(panel: Axes, real: Sample | None, generated: Sample | None) -> None:
    """Draws what `histogram` shows into one panel."""
    reach = max(np.abs(sample.charge).max() for sample in (real, generated) if sample) + 0.5
    # These widths give every bin the same number of sectors, or every sector the same number of bins.
    narrowest = 2 * reach / _MAX_BINS
    width = min(width for width in (1 / 5, 1 / 3, 1, 2 * (narrowest // 2) + 3) if width >= narrowest)
    half = int(np.ceil(reach / width))
    edges = (np.arange(-half, half + 2) - 0.5) * width
    for sample, name, colour in ((real, "Monte Carlo", BLUE), (generated, "generator", ORANGE)):
        if sample is None:
            continue
        density = np.histogram(sample.charge, edges, density=True)[0]
        style: dict[str, Any] = {"fill": True, "alpha": 0.35} if sample is real else {"linewidth": 1.5}
        panel.stairs(density, edges, color=colour, label=f"{name} ({len(sample.charge)})", **style)
        bins, filled = np.digitize(sample.charge, edges) - 1, np.flatnonzero(density)
        errors = [sample.mean_fn(bins == index).error / width for index in filled]
        places = edges[filled] + width * (0.4 if sample is real else 0.6)
        panel.errorbar(places, density[filled], errors, fmt="none", color=colour, linewidth=0.8)
    panel.set_ylim(bottom=0)
    legend(panel)


def convergence(real: Mapping[int, stats.Results], generated: Mapping[int, stats.Results]) -> Plot:
    """The susceptibility against sample size; either mapping may be empty."""
    name = _best_quantity(*(results.estimates for results in (*real.values(), *generated.values())))
    figure, (panel,) = panels(("sample size", QUANTITIES[name]))
    figure.set_size_inches(10, 3.9)
    naive = f"{name}_without_training_error"
    error_bars(panel, {size: results.estimates[name] for size, results in real.items()}, label="Monte Carlo")
    # Small offsets keep the bars apart.
    for key, offset, style in (
        (name, 1.02, {"label": "generator, true error", "color": ORANGE}),
        (naive, 1.06, {"label": "generator, without the training set's error", "color": GREY, "fmt": "_"}),
    ):
        error_bars(
            panel, {size * offset: each.estimates.get(key) for size, each in generated.items()}, **style
        )
    note_if_empty(panel)
    if panel.has_data():
        panel.set_ylim(bottom=max(0, panel.get_ylim()[0]))
        panel.set_xscale("log")
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.xaxis.set_major_formatter(StrMethodFormatter("{x:.0f}"))
        panel.xaxis.set_minor_formatter(NullFormatter())
    legend(panel)
    caption = "The susceptibility from the first measurements, up to all. Hollow points are unreliable."
    if generated:
        caption += " Generating more charges cannot bring the true error below that of the training set."
    return Plot("susceptibility", caption, figure)


def _best_quantity(*estimates: Mapping[str, object]) -> str:
    return next(name for name in QUANTITIES if all(name in each for each in estimates))
