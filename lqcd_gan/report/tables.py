"""Results as labelled rows: for the terminal, the page and CSV."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

from tabulate import tabulate

from lqcd_gan.definitions import lattice_text
from lqcd_gan.observables import OBSERVABLES
from lqcd_gan.report.text import printable
from lqcd_gan.stats import Estimate, Results, value_with_error

UNDETERMINED = "not determined"
_CHARGE_VALUES = {"raw": "Q as measured", "rounded": "round(Q)", "rescaled": "round(Q/Z)"}
_AT_THIS_SPACING = "at this lattice spacing"


def _variants(name: str, label: str) -> dict[str, str]:
    """The labels of a quantity with other values of Q, and of its upper limit."""
    others = {f"{name}_{key}": f"{label}, with {values}" for key, values in _CHARGE_VALUES.items()}
    return {**others, f"{name}_upper_limit": f"{label}, upper limit"}


LABELS = {
    "source": "Data",
    "n": "Sample size",
    "chains": "Chains",
    "training_size": "Generated from a training set of",
    "lattice": "Lattice",
    "beta": "β",
    "definition": "Group, smoothing and charge",
    "energy_definition": "Definition of E",
    "polyakov_axis": "Axis of the Polyakov loop",
    "flow_time": "Flow time t/a²",
    "charge": "Values of Q",
    "scale": "Scale",
    "r0_fm": "r0 in fm",
    "fit_range": "Fitted distances r/a",
    "fit_p_value": "p-value of the fit",
    "chi_quarter_mev": "χ^¼ in MeV",
    "chi_quarter_mev_without_training_error": "χ^¼ in MeV, without the training set's error",
    **_variants("chi_quarter_mev", "χ^¼ in MeV"),
    "chi_quarter": "a χ^¼",
    **_variants("chi_quarter", "a χ^¼"),
    "chi": "a⁴χ",
    "chi_upper_limit": "a⁴χ, upper limit",
    "r0_4_chi": "r0⁴χ",
    "t0_2_chi": "t0²χ",
    "q": "⟨Q⟩",
    "q2": "⟨Q²⟩",
    "q2_upper_limit": "⟨Q²⟩, upper limit",
    "q2_without_training_error": "⟨Q²⟩, without the training set's error",
    "training_q2": "⟨Q²⟩ of the training set",
    "b2": "b2",
    "tau_int": "τ_int of Q",
    "tau_int_q2": "τ_int of Q²",
    "effective_size": "Effective sample size",
    "plaquette": "Plaquette",
    **{name: f"⟨|{row.label}|⟩" if row.is_complex else f"⟨{row.label}⟩" for name, row in OBSERVABLES.items()},
    "r0": "r0/a",
    "r0_necco_sommer": "r0/a, Necco-Sommer",
    "flow_reference": "t²⟨E⟩ that defines t0",
    "t0": "t0/a²",
    "w0": "w0/a",
    "q2_at_t0": "⟨Q²⟩ at t0",
    "t0_2_chi_at_t0": "t0²χ with Q at t0",
    "t2_e": "t²⟨E⟩",
    "spacing_fm": "a in fm",
    "spacing_fm_from_r0": "a in fm, from r0",
    "spacing_fm_from_t0": "a in fm, from t0",
    "spacing_fm_from_w0": "a in fm, from w0",
    "spacing_fm_necco_sommer": "a in fm, Necco-Sommer",
    "potential_a": "aA",
    "potential_b": "B",
    "sigma": "a²σ",
    "sector_spacing": "Z, fitted to the real charges",
    "copy_correlation": "Correlation with the nearest training row",
    "near_integer": "Share near an integer, Monte Carlo",
    "near_integer_generated": "Share near an integer, generated",
}


def rows(results: Results) -> list[tuple[str, str, str]]:
    """(label, value, remark) for each fact and estimate, in the order of `LABELS`."""
    table = []
    for name, label in LABELS.items():
        if results.facts.get(name) is not None:
            table.append((label, _fact(name, results.facts[name]), ""))
        elif name in results.estimates:
            estimate = results.estimates[name]
            table.append((label, str(estimate or UNDETERMINED), _remark(name, estimate)))
    return table


def short_result(results: Results) -> str:
    """χ^¼ in MeV or, failing a scale, the nearest thing to it."""
    name = _headline_name(results)
    estimate = results.estimates[name]
    if estimate is None:
        return f"χ^¼ is {UNDETERMINED}: {results['q2'].doubt or 'every charge is zero'}"
    text = (
        f"χ^¼ = {estimate.digits} MeV" if name == "chi_quarter_mev" else f"{LABELS[name]} = {estimate.digits}"
    )
    return f"{text} [unreliable: {estimate.doubt}]" if estimate.doubt else text


def headline(results: Results) -> str:
    """One line with `short_result`, any upper limit, and how far the definitions of Q differ."""
    name = _headline_name(results)
    if results.estimates[name] is None:
        return short_result(results)
    parts = [f"{short_result(results)} {_AT_THIS_SPACING}"]
    if limit := results.facts.get(f"{name}_upper_limit"):
        parts.append(f"upper limit {limit:.3g}")
    others = {values: results.estimates.get(f"{name}_{key}") for key, values in _CHARGE_VALUES.items()}
    return "; ".join([*parts, *(f"{each.digits} with {values}" for values, each in others.items() if each)])


def spacing_remark(results: Results) -> str:
    """Says that a χ among the results is no continuum value; empty if there is none."""
    if not results.estimates.get("chi"):
        return ""
    return (
        f"χ holds {_AT_THIS_SPACING}. Other definitions of Q give other values, which meet only in the "
        "continuum limit. No error here includes that difference."
    )


def _headline_name(results: Results) -> str:
    return next(name for name in ("chi_quarter_mev", "chi_quarter", "q2") if name in results.estimates)


def as_text(results: Results, by_flow_time: bool = False) -> str:
    """The table of results, on request that against flow time, and then the warnings."""
    cells = [(label, f"{value}   {remark}") for label, value, remark in rows(results)]
    blocks = [tabulate(cells, tablefmt="plain", disable_numparse=True)]
    if by_flow_time:
        names = next(iter(results.by_flow_time.values()))
        history = [
            (f"{time:g}", *(str(estimate or UNDETERMINED) for estimate in row.values()))
            for time, row in results.by_flow_time.items()
        ]
        blocks.append(tabulate(history, ["t/a²", *(LABELS[name] for name in names)], disable_numparse=True))
    notes = filter(None, [spacing_remark(results), *(f"Warning: {each.message}" for each in results.notices)])
    wrapped = (textwrap.fill(text, 110, subsequent_indent="  ", break_on_hyphens=False) for text in notes)
    return "\n\n".join(filter(None, [*blocks, "\n".join(wrapped)]))


def records(results: Results) -> Iterator[dict[str, Any]]:
    """One flat record for each fact, estimate and warning, with the names of the JSON output."""
    for name, fact in results.facts.items():
        yield {"quantity": name, "value": _fact(name, fact) if isinstance(fact, tuple) else fact}
    for time, estimates in [(None, results.estimates), *results.by_flow_time.items()]:
        for name, estimate in estimates.items():
            fields = estimate.as_json() if estimate else {"unreliable": UNDETERMINED}
            quantity = name if time is None else f"{name}_by_flow_time"
            yield {"quantity": quantity, **fields, "flow_time": time}
    for notice in results.notices:
        yield {"quantity": f"warning_{notice.code}", "value": notice.message}


def _fact(name: str, fact: Any) -> str:
    if name == "lattice":
        return lattice_text(fact)
    if isinstance(fact, tuple):
        return " to ".join(f"{end:.3g}" for end in fact)
    if name.endswith("upper_limit"):
        return f"{fact:.3g}"
    if name in ("fit_p_value", "copy_correlation"):
        return f"{fact:.2g}"
    return f"{fact:g}" if isinstance(fact, float) else printable(str(fact))


def _remark(name: str, estimate: Estimate | None) -> str:
    """The parts of the error, such as "190.9(1.7)(0.3) statistical, scale"."""
    if name.endswith("without_training_error"):
        return "the paper's jackknife; not the error of the physics"
    if estimate is None or not math.isfinite(estimate.error):
        return ""
    if name == "spacing_fm" and estimate.error == 0:
        return "taken as exact; see --spacing_error_fm"
    parts = {part.replace("_", " "): error for part, error in estimate.parts if error > estimate.error / 100}
    if len(parts) < 2:
        return ""
    return f"{value_with_error(estimate.value, *parts.values())} {', '.join(parts)}"
