"""Figures of a generator's training, and of its fields beside real ones. Keys are those of `COLUMNS`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lqcd_gan.report.canvas import BLUE, GREY, ORANGE, Plot, error_bars, legend, note_if_empty, panels
from lqcd_gan.report.comparison import COLUMNS
from lqcd_gan.stats import Estimate
from lqcd_gan.stats.generated.field_quality import CORRELATOR_LIMIT

_COLOURS = {
    "held_out": BLUE,
    "generator": ORANGE,
    "other_real": "#56b4e9",
    "training": "#009e73",
    "shuffled": GREY,
    "gaussian": "#cc79a7",
    "random": "black",
}
_LOSS_POINTS = 100
_FARTHEST_SHOWN = 10


def _style(name: str) -> dict[str, Any]:
    return {"color": _COLOURS[name], "label": COLUMNS[name]}


def losses(values: np.ndarray, steps_per_epoch: float) -> Plot:
    """The generator's and the discriminator's loss, `[steps, 2]`."""
    figure, axes = panels(("epoch", "discriminator's loss"), ("epoch", "generator's adversarial loss"))
    stretches = np.array_split(np.arange(len(values)), min(len(values), _LOSS_POINTS))
    epochs = [(steps.mean() + 1) / steps_per_epoch for steps in stretches]
    for panel, history, even in zip(axes, values.T[::-1], (2 * np.log(2), np.log(2)), strict=True):
        low, middle, high = np.transpose(
            [np.quantile(history[steps], (0.16, 0.5, 0.84)) for steps in stretches]
        )
        panel.plot(epochs, middle, color=BLUE)
        panel.fill_between(epochs, low, high, color=BLUE, alpha=0.25, linewidth=0)
        panel.axhline(even, color="black", linewidth=1, linestyle="--", label="real and generated look alike")
        panel.set_yscale("log")
    legend(axes[0])
    return Plot(
        "losses", "The losses in training: medians over stretches of steps, and the middle 68%.", figure
    )


def correlators(sets: Mapping[str, Mapping[float, Estimate]]) -> Plot:
    """C(r)/C(0) against distance, and its difference from the held-out fields'."""
    figure, (whole, gap) = panels(("$r/a$", "$C(r)/C(0)$"), ("$r/a$", "difference from held out"))
    for name, correlator in sets.items():
        near = {r: value for r, value in correlator.items() if r <= _FARTHEST_SHOWN}
        error_bars(whole, near, **_style(name), markersize=2, capsize=0)
        if name not in ("held_out", "shuffled"):
            real = sets["held_out"]
            gaps = {
                r: Estimate(c.value - real[r].value, np.hypot(c.error, real[r].error))
                for r, c in near.items()
            }
            error_bars(gap, gaps, **_style(name), markersize=2, capsize=0, alpha=0.6)
    gap.axhspan(-CORRELATOR_LIMIT, CORRELATOR_LIMIT, color="black", alpha=0.06)
    legend(whole)
    return Plot(
        "correlator",
        f"C(r) = ⟨q(x) q(0)⟩, averaged over directions. The band is ±{CORRELATOR_LIMIT}.",
        figure,
    )


def _histogram(panel: Axes, rows: np.ndarray, edges: np.ndarray, name: str) -> None:
    """The density of `rows[n, m]`, with errors from the scatter between rows."""
    shares = np.array([np.histogram(row, edges)[0] for row in rows]) / (rows.shape[1] * np.diff(edges))
    density, errors = shares.mean(0), shares.std(0) / np.sqrt(len(rows))
    panel.stairs(density, edges, **_style(name))
    panel.errorbar(
        (edges[1:] + edges[:-1]) / 2, density, errors, fmt="none", color=_COLOURS[name], linewidth=0.7
    )


def density_histograms(fields: Mapping[str, np.ndarray], charges: Mapping[str, np.ndarray]) -> Plot:
    """The distributions of q over all sites of `fields[n, ...]`, and of their total `charges[n]`."""
    figure, (local, total) = panels(("$a^4 q$", "probability density"), ("$Q$", "probability density"))
    sizes = np.abs(fields["held_out"])
    knee, reach = float(np.median(sizes)), np.ceil(np.abs(charges["held_out"]).max()) + 0.5
    edges = knee * np.sinh(np.linspace(-1, 1, 62) * np.arcsinh(1.5 * sizes.max() / knee))
    for name in ("held_out", "generator", "gaussian"):
        _histogram(local, fields[name].reshape(len(fields[name]), -1), edges, name)
        _histogram(total, charges[name][:, None], np.linspace(-reach, reach, int(6 * reach) + 1), name)
    local.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(knee)))
    local.set_yscale("log")
    legend(local)
    caption = "The density at all sites, and the total charge. Error bars take the fields as independent."
    return Plot("density_histogram", caption, figure)


def scores(sets: Mapping[str, np.ndarray]) -> Plot:
    """The paper's score of each field in each set."""
    figure, (panel,) = panels(("set of fields", "score"))
    figure.set_size_inches(10, 3.9)
    for place, (name, values) in enumerate(sets.items()):
        if np.isfinite(values).all():
            panel.plot(
                place + np.linspace(-0.35, 0.35, len(values)), values, ".", color=_COLOURS[name], markersize=3
            )
    panel.set_xticks(range(len(sets)), [COLUMNS[name] for name in sets])
    note_if_empty(panel)
    caption = (
        "The paper's score of every field, by the model's own discriminator. It is undefined if that takes "
        "random tensors for real. A high score does not mean right physics."
    )
    return Plot("scores", caption, figure)
