"""How good the generators of charges are, over seeds, sizes and distributions. It prints Markdown tables."""

import dataclasses
import tempfile
from pathlib import Path
from unittest import mock

import jax
import numpy as np
from absl import app, flags
from matplotlib.figure import Figure
from tabulate import tabulate

from lqcd_gan import gan, io, stats
from lqcd_gan.workflows.analysis.loading import load_charges
from lqcd_gan.workflows.analysis.susceptibility import analyze
from lqcd_gan.workflows.generators.evaluation import evaluate
from lqcd_gan.workflows.generators.sampling import sample
from lqcd_gan.workflows.generators.trained_generator import TrainedGenerator, take
from lqcd_gan.workflows.generators.training import train
from lqcd_gan.workflows.generators.training_config import TrainConfig

PARTS = flags.DEFINE_list("parts", ["seeds", "coverage", "changes", "paper"], "The tables to make.")
PLOT = flags.DEFINE_string("plot", None, "Where to draw the histograms of the part `paper`.")

REAL = io.read_table(Path(__file__).parents[1] / "examples" / "charges.txt").charge
SPACING, WIDTH, SEEDS, TRAINING_SETS = 0.92, 0.06, 10, 100


def synthetic(count, q2, seed):
    """Independent charges: a dilute gas of instantons, seen through narrow peaks."""
    rng, mean = np.random.default_rng([seed, count, round(10 * q2)]), (q2 - WIDTH**2) / SPACING**2 / 2
    return SPACING * (rng.poisson(mean, count) - rng.poisson(mean, count)) + WIDTH * rng.normal(size=count)


def trained(scratch, values, size, seed, recipe="default"):
    """The folder of a model that was trained on the first `size` values, and all of them as charges."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    np.save(folder / "charges.npy", values)
    charges = load_charges(folder / "charges.npy", beta=6.0, lattice=(24, 12, 12, 12))
    train(charges.earliest(size), folder / "model", TrainConfig(seed, recipe=recipe))
    return folder / "model", charges


def figures(model, charges):
    """Bias in standard errors, the share near integers over the real one, p, scatter and copying."""
    comparison = evaluate(model, charges, seed=0)
    ours, real = comparison.candidates["generator"], comparison.references["training"]
    return (
        (ours["q2"].value - real["q2"].value) / real["q2"].error,
        ours["near_integer"].value
        / stats.near_integer(charges.charge, stats.peak_distance(charges.charge)).mean(),
        ours.facts["sector_p"],
        ours["scatter"].value,
        ours.facts["copy_correlation"],
    )


def seed_rows(scratch):
    cases = [
        ("real", 300, None),
        ("real", 100, None),
        *(("synthetic", *case) for case in ((3000, 2.6), (300, 0.7), (300, 10))),
    ]
    for kind, size, q2 in cases:
        sets = [
            synthetic(size + 1300, q2, seed) if q2 else np.roll(REAL, -160 * seed) for seed in range(SEEDS)
        ]
        rows = [figures(*trained(scratch, values, size, seed)) for seed, values in enumerate(sets)]
        bias, near, p, scatter, copying = np.transpose(rows)
        # Fixed limits, stricter than those of `evaluate`, which allow for the errors.
        good = (abs(bias) < 0.5) & (near >= 0.95) & (p > 0.01) & (scatter <= 1.3) & (copying < 0.9)
        worst = abs(bias).max(), near.min(), p.min(), scatter.max(), copying.max()
        yield f"{size} {kind}" + (f", ⟨Q²⟩ = {q2}" if q2 else ""), f"{good.sum()} of {SEEDS}", *worst


def coverage_rows(scratch, q2=2.6):
    hits = []
    for seed in range(TRAINING_SETS):
        model, _ = trained(scratch, synthetic(300, q2, 1000 + seed), 300, seed)
        sample(model, model / "samples.h5", stats.SET_SIZE, seed)
        results = analyze(load_charges(model / "samples.h5"))
        hits.append(
            [
                abs(results[name].value - q2) < results[name].error
                for name in ("q2", "q2_without_training_error")
            ]
        )
    return zip(("Total error", "The paper's jackknife"), np.mean(hits, 0), strict=True)


def change_rows(scratch):
    """The default recipe with one of its changes undone, on a wide distribution and on narrow integers."""
    full = gan.default_recipe((1,))
    variants = {
        "nothing": full,
        "sinusoids, ramp and oddness": dataclasses.replace(
            full, architecture=dataclasses.replace(full.architecture, waves=0)
        ),
        "the discriminator's learning": dataclasses.replace(full, discriminator_rate=0.0),
        "the matching loss": dataclasses.replace(full, matching=0.0),
        "blur": dataclasses.replace(full, blur=0.0),
        "falling learning rates": dataclasses.replace(full, final_rate=1.0),
    }
    for name, recipe in variants.items():
        with mock.patch.dict(gan.RECIPES, default=lambda _, recipe=recipe: recipe):
            sets = synthetic(1600, 10, 0), np.rint(synthetic(1600, 0.7, 0) / SPACING)
            wide, narrow = (figures(*trained(scratch, values, 300, 0))[:2] for values in sets)
        yield name, *wide, *narrow


def paper_rows(scratch):
    cases = [*(("paper", size) for size in (80, 160, 240, 300)), ("default", 300)]
    figure = Figure(figsize=(11, 2.4), layout="constrained")
    for panel, (recipe, size) in zip(figure.subplots(1, len(cases), sharey=True), cases, strict=True):
        model, charges = trained(scratch, REAL, size, 0, recipe)
        sample(model, model / "samples.h5", stats.SET_SIZE, 0)
        results = analyze(load_charges(model / "samples.h5"))
        generated, edges = (
            take(TrainedGenerator(io.read_model(model)).blocks(jax.random.key(0)), 10**5),
            np.linspace(-5.1, 5.1, 52),
        )
        panel.hist(REAL, edges, density=True, alpha=0.35, label="1600 real")
        panel.hist(generated, edges, density=True, histtype="step", label="generated")
        panel.set(title=f"{recipe}, trained on {size}", xlabel="Q")
        names = "chi_quarter_mev", "chi_quarter_mev_without_training_error"
        chi = (stats.value_with_error(results[name].value, results[name].error) for name in names)
        yield recipe, size, *chi, *figures(model, charges)
    figure.axes[0].set_ylabel("probability density")
    figure.axes[0].legend(fontsize="x-small")
    if PLOT.value:
        figure.savefig(PLOT.value, dpi=90)


def main(_):
    measures = "Bias", "Near integers", "p", "Scatter", "Copying"
    tables = {
        "seeds": (seed_rows, ("Training set", "Seeds that pass", *measures)),
        "coverage": (coverage_rows, ("Error", "Coverage")),
        "changes": (change_rows, ("Without", *measures[:2], *measures[:2])),
        "paper": (paper_rows, ("Recipe", "Trained on", "χ^¼, MeV", "With the paper's error", *measures)),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for rows_fn, headers in map(tables.get, PARTS.value):
            print(tabulate(rows_fn(scratch), headers, "github", floatfmt=".3f"), end="\n\n", flush=True)


if __name__ == "__main__":
    app.run(main)
