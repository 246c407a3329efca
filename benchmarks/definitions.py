"""Compares the definitions of Q on one ensemble: `python -m benchmarks.definitions`. It prints Markdown."""

import time

import jax
import numpy as np
from absl import app, flags
from matplotlib.figure import Figure
from tabulate import tabulate

from lqcd_gan import gauge, stats
from lqcd_gan.definitions import CHARGES, FLOWS

EXTENT = flags.DEFINE_integer("extent", 10, "Of the lattice, along every axis.")
BETA = flags.DEFINE_float("beta", 5.85, "The coupling.")
COUNT = flags.DEFINE_integer("count", 150, "Configurations.")
FLOW_TIME = flags.DEFINE_float("flow_time", 4.0, "A multiple of 1/3 and of 0.1.")
PLOT = flags.DEFINE_string("plot", None, "Where to draw the correlations.")

DEFINITIONS = [*(("wilson", charge) for charge in CHARGES), *((flow, "clover") for flow in FLOWS[1:])]
NAMES = [f"{flow}, {charge}" for flow, charge in DEFINITIONS]


def measure():
    """`[definition, configuration]`: Q, and the seconds that it took."""
    start_key, *keys = jax.random.split(jax.random.key(0), 1 + COUNT.value)
    links = gauge.heatbath(start_key, gauge.cold_start((EXTENT.value,) * 4), BETA.value, 100, 4)
    results = np.empty((2, len(DEFINITIONS), COUNT.value))
    for column, key in enumerate(keys):
        links = gauge.heatbath(key, links, BETA.value, 10, 4).block_until_ready()
        for row, (flow, charge) in enumerate(DEFINITIONS):
            start = time.perf_counter()
            value = float(gauge.measure_flow(links, [FLOW_TIME.value], flow=flow, charge=charge).charge[0])
            results[:, row, column] = value, time.perf_counter() - start
    return results


def summary(charge, reference, timeline):
    spacing = stats.peak_distance(charge)
    sectors, usual = (np.rint(each / stats.peak_distance(each)) for each in (charge, reference))
    squares, same = (stats.average(each, timeline).mean for each in (charge**2, 1.0 * (sectors == usual)))
    ratio = stats.derived(
        lambda means: means[:, 0] / means[:, 1], np.stack([charge, reference], 1) ** 2, timeline
    )
    if np.array_equal(charge, reference):
        ratio, same = "", ""
    return f"{spacing:.3f}", f"{np.median(abs(charge - charge.round())):.3f}", squares, ratio, same


def plot(charges, path):
    figure = Figure(figsize=(13, 4.4), layout="constrained")
    matrix, *scatters = figure.subplots(1, 3, width_ratios=(1.25, 1, 1))
    correlation = np.corrcoef(charges)
    figure.colorbar(matrix.imshow(correlation, cmap="Blues"), label="correlation of $Q$")
    matrix.set_xticks(range(len(NAMES)), NAMES, rotation=45, ha="right")
    matrix.set_yticks(range(len(NAMES)), NAMES)
    for (row, column), value in np.ndenumerate(correlation):
        colour = "white" if value > (1 + correlation.min()) / 2 else "black"
        matrix.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=7, color=colour)
    for panel, name in zip(scatters, ("wilson, 5li", "cooling, clover"), strict=True):
        panel.axline((0, 0), slope=1, color="grey", linewidth=0.8)
        panel.plot(charges[0], charges[NAMES.index(name)], ".", color="#0072b2", alpha=0.6)
        panel.set(xlabel=f"$Q$: {NAMES[0]}", ylabel=f"$Q$: {name}")
        panel.grid(alpha=0.3)
    figure.savefig(path, dpi=100)


def main(_):
    (charges, seconds), timeline = measure(), stats.Timeline.regular([COUNT.value])
    rows = [
        (name, *summary(charge, charges[0], timeline), f"{np.median(times) / np.median(seconds[0]):.2f}")
        for name, charge, times in zip(NAMES, charges, seconds, strict=True)
    ]
    headers = (
        "Definition",
        "Z",
        "Median distance to an integer",
        "⟨Q²⟩",
        "Over the first",
        "Same sector",
        "Cost",
    )
    print(tabulate(rows, headers, "github", disable_numparse=True))
    if PLOT.value:
        plot(charges, PLOT.value)


if __name__ == "__main__":
    app.run(main)
