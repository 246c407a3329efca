"""The tables of Gao, Ying and Zhang (doi 10.1088/1674-1137/ad2b51), with our numbers beside theirs."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lqcd_gan.definitions import lattice_text
from lqcd_gan.report.tables import UNDETERMINED
from lqcd_gan.stats import Estimate, Results

Table = list[list[str]]

TRUE, JACKKNIFE = "chi_quarter_mev", "chi_quarter_mev_without_training_error"

# The paper's own results.
BETA, SPACING_FM = 6.0, 0.093
CHI_QUARTER_MEV = {  # by sample size: Monte Carlo, generated
    400: (Estimate(191.2, 3.5), Estimate(191.6, 3.5)),
    600: (Estimate(189.4, 2.9), Estimate(191.0, 2.8)),
    800: (Estimate(190.6, 2.4), Estimate(191.4, 2.5)),
    1000: (Estimate(191.4, 2.1), Estimate(190.6, 2.2)),
    1200: (Estimate(191.2, 2.0), Estimate(191.4, 2.0)),
    1400: (Estimate(191.6, 1.8), Estimate(191.1, 1.9)),
    1600: (Estimate(190.9, 1.7), Estimate(191.1, 1.7)),
}
EXAMPLE_CHARGES, _EXAMPLE_SCORES = (0.02, 1.15, 2.33, 2.98, 3.84), (96, 100, 95, 100, 87)
_SCALE = ["Paper", "24x12x12x12", "6", "0.093(3)", "1000", "5.30(15)", "1.11(3)"]
_COST = [
    ["Paper, Monte Carlo, on 25 cores", "1600", "136 h", "18230", "190.9(1.7)", ""],
    ["Paper, generator", "1600", "26 h", "3429", "not given", "191.1(1.7)"],
]


class Method(NamedTuple):
    """A way to get `count` charges, what it cost, and what it gave."""

    size: int
    seconds: float
    stored_bytes: float
    results: Results


def _cell(estimate: Estimate | None) -> str:
    """A star stands for the reason why an estimate is unreliable, which would not fit."""
    if estimate is None:
        return UNDETERMINED
    return estimate.starred


def _with_key(table: Table) -> Table:
    starred = any(cell.endswith("*") for row in table for cell in row)
    return [*table, ["* Unreliable: see the warnings and the checks on this page."]] if starred else table


def scale(results: Results) -> Table:
    """Table 1."""
    facts, spacing = results.facts, results.estimates.get("spacing_fm_from_r0")
    ours = [
        "Ours",
        lattice_text(facts["lattice"]),
        f"{facts['beta']:g}",
        _cell(spacing),
        str(facts["n"]),
        _cell(results.estimates["r0"]),
        _cell(spacing and spacing * facts["lattice"][1]),
    ]
    return _with_key([["", "Lattice", "β", "a in fm", "Configurations", "r0/a", "L in fm"], ours, _SCALE])


def convergence(real: Mapping[int, Results], generated: Mapping[str, Mapping[int, Results]]) -> Table:
    """Table 4. `generated` is by recipe."""
    heads = [f"Recipe '{recipe}',\n{kind}" for recipe in generated for kind in ("true error", "jackknife")]
    table = [["Charges", "Monte Carlo", "Paper's\nMonte Carlo", *heads, "Paper's\ngenerator"]]
    for size, results in real.items():
        theirs = list(map(_cell, CHI_QUARTER_MEV[size])) if size in CHI_QUARTER_MEV else ["", ""]
        drawn = [
            _cell(scan[size].estimates[name]) if size in scan else ""
            for scan in generated.values()
            for name in (TRUE, JACKKNIFE)
        ]
        table.append([str(size), _cell(results.estimates[TRUE]), theirs[0], *drawn, theirs[1]])
    return _with_key(table)


def cost(monte_carlo: Method, generators: Mapping[str, Method]) -> Table:
    """Table 5, at equal numbers of charges and at equal true error. `generators` is by recipe."""

    def row(name: str, method: Method, share: float = 1) -> list[str]:
        minutes = f"{share * method.seconds / 60:.1f} min" if math.isfinite(method.seconds) else "not timed"
        return [name, f"{share * method.size:.0f}", minutes, f"{share * method.stored_bytes / 1e6:.1f}"]

    real = monte_carlo.results.estimates[TRUE]
    table = [
        ["Method", "Charges", "Time", "Storage in MB", "χ^¼ in MeV,\ntrue error", "χ^¼ in MeV,\njackknife"],
        [*row("Monte Carlo", monte_carlo), _cell(real), ""],
    ]
    for recipe, method in generators.items():
        true, jackknife = (method.results.estimates[name] for name in (TRUE, JACKKNIFE))
        table.append([*row(f"Generator, recipe '{recipe}'", method), _cell(true), _cell(jackknife)])
        if real and true:
            share, star = (real.error / true.error) ** 2, "*" * bool(real.doubt or true.doubt)
            table.append(
                [*row("Monte Carlo at that true error", monte_carlo, share), f"±{true.error:.1f}{star}", ""]
            )
    return _with_key(table + _COST)


def scores(examples: Sequence[tuple[float, float]]) -> Table:
    """Table 6, from the (charge, score) of our fields nearest to `EXAMPLE_CHARGES`."""
    return [
        ["Q, ours", *(f"{charge:.2f}" for charge, _ in examples)],
        ["Score, ours", *(f"{score:.0f}" if math.isfinite(score) else UNDETERMINED for _, score in examples)],
        ["Q, paper", *map(str, EXAMPLE_CHARGES)],
        ["Score, paper", *map(str, _EXAMPLE_SCORES)],
    ]
