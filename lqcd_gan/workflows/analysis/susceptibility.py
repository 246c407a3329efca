"""The topological susceptibility of a run, a table or generated samples."""

import dataclasses
import math

import numpy as np

from lqcd_gan import stats
from lqcd_gan.errors import InputError
from lqcd_gan.stats import Estimate, Notice, Results
from lqcd_gan.stats.scale.spacing import NECCO_SOMMER_RANGE
from lqcd_gan.stats.topology.sectors import CHARGE_DEFINITIONS, no_peaks_notice
from lqcd_gan.workflows.analysis.charges import Charges
from lqcd_gan.workflows.analysis.ensemble_checks import describe, judged, numbers_of, short_flow_notice
from lqcd_gan.workflows.analysis.model_summary import generator_q2_of, training_q2_of
from lqcd_gan.workflows.analysis.scale import flow_scales

_SIZES_IN_SCAN = 8
_SMALLEST_SIZE_IN_SCAN = 25


def analyze(charges: Charges, definition: str = "raw") -> Results:
    """Everything that the charges determine; docs/analysis.md lists the names.

    Args:
        charges: From `load_charges`.
        definition: "raw", "rounded" or "rescaled"; see `stats.define_charge`.
    """
    if charges.provenance and definition != "raw":
        raise InputError(
            f"the error of generated charges is known for raw Q only; leave out --charge={definition}"
        )
    charges, run = judged(charges), charges.run
    history = run.charge[charges.rows] if run else charges.charge[:, None]
    time = run.time_index(charges.flow_time) if run else 0
    history, description = stats.define_charge(history, definition, time)
    results = _susceptibility(dataclasses.replace(charges, charge=history[:, time]))
    if charges.provenance:
        results |= Results(facts={"copy_correlation": charges.provenance.generator.copy_correlation})
    else:
        others = _by_other_definitions(charges, definition, results["q2"])
        if definition == "rescaled" and (no_peaks := no_peaks_notice(charges.charge)):
            results = _distrusted(results, no_peaks)
        results |= others
    if run:
        results |= _along_the_flow(charges, history, results)
    facts = {**describe(charges), "flow_time": charges.flow_time, "charge": description}
    return Results(facts=facts) | results | Results(notices=charges.notices) | _scale(charges)


def by_sample_size(charges: Charges) -> dict[int, Results]:
    """The susceptibility from the first few, up to all, of the charges, taken evenly from the chains."""
    charges, total = judged(charges), len(charges.charge)
    row = charges.provenance.generator.row_length if charges.provenance else 1
    smallest = min(total, max(_SMALLEST_SIZE_IN_SCAN, row, total // 64))
    sizes = np.unique(np.rint(np.geomspace(smallest, total, _SIZES_IN_SCAN)).astype(int))
    return {size: susceptibility(charges.earliest(size)) for size in sizes.tolist()}


def susceptibility(charges: Charges) -> Results:
    """⟨Q²⟩ and χ alone, with the errors that befit Monte Carlo or generated charges."""
    return _susceptibility(judged(charges))


def _susceptibility(charges: Charges) -> Results:
    if origin := charges.provenance:
        generator = origin.generator
        results = stats.generated_results(
            charges.charge,
            training_q2=training_q2_of(origin.training),
            generator_q2=generator_q2_of(origin.training, generator),
            scatter=generator.row_scatter * math.sqrt(generator.row_length),
            training_warnings=origin.training.warnings,
            failures=generator.failures,
        )
    else:
        results = stats.charge_results(charges.charge, charges.timeline)
    if short_flow := short_flow_notice(charges):
        results = _distrusted(results, short_flow)
    if charges.lattice is None:
        return results
    if limit := results.facts.get("q2_upper_limit"):
        results |= Results(facts=stats.susceptibility_limits(limit, charges.lattice, charges.scale))
    estimates = stats.susceptibility(results["q2"], charges.lattice, charges.scale)
    if charges.other_group:  # r0 in fm is SU(3)'s
        estimates.pop("r0_4_chi", None)
    results |= Results(estimates)
    if origin and charges.scale:
        # The paper's figure leaves out the scale's error too.
        exact = dataclasses.replace(charges.scale, spacing_fm=Estimate(charges.scale.spacing_fm.value, 0.0))
        naive = stats.susceptibility(results["q2_without_training_error"], charges.lattice, exact)
        quarter = naive["chi_quarter_mev"]
        results |= Results(
            {"chi_quarter_mev_without_training_error": quarter and dataclasses.replace(quarter, parts=())}
        )
    return results


def _distrusted(results: Results, notice: Notice) -> Results:
    """Puts a doubt about the charge before all others. Upper limits go, as they cannot be marked."""
    facts = {name: fact for name, fact in results.facts.items() if not name.endswith("upper_limit")}
    return Results(results.estimates, (notice, *results.notices), facts).doubted(notice.doubt)


def _q2_like(final: Estimate, charge: np.ndarray, timeline: stats.Timeline) -> Estimate:
    """⟨Q²⟩ of other charges of the same fields. It shares the doubt of `final`, and any lack of an error."""
    q2 = stats.average(charge**2, timeline).mean.doubted(final.doubt)
    return dataclasses.replace(q2, error=math.nan) if math.isnan(final.error) else q2


def _quarter(q2: Estimate, charges: Charges) -> tuple[str, Estimate | None]:
    """The name and the value of χ^¼, in MeV if there is a scale."""
    assert charges.lattice is not None
    name = "chi_quarter_mev" if charges.scale else "chi_quarter"
    return name, stats.susceptibility(q2, charges.lattice, charges.scale)[name]


def _by_other_definitions(charges: Charges, chosen: str, final: Estimate) -> Results:
    """χ^¼ with the other values of Q. They differ by a lattice artefact, which no error includes."""
    if charges.lattice is None:
        return Results()
    estimates = {}
    for definition in CHARGE_DEFINITIONS:
        if definition != chosen:
            charge = stats.define_charge(charges.charge[:, None], definition)[0][:, 0]
            name, estimate = _quarter(_q2_like(final, charge, charges.timeline), charges)
            no_peaks = no_peaks_notice(charges.charge) if definition == "rescaled" else None
            estimates[f"{name}_{definition}"] = None if no_peaks else estimate
    return Results(estimates)


def _along_the_flow(charges: Charges, history: np.ndarray, at_end: Results) -> Results:
    """What only a run gives, from the plaquette to t0. Doubts about the final charge apply to all Q."""
    run, timeline, final = charges.run, charges.timeline, at_end["q2"]
    assert run is not None
    times, energy = run.flow_times, run.energy[charges.rows]
    scales = flow_scales(charges, ["t0"])
    at_t0 = stats.topology_at_t0(
        times, energy, history, timeline, math.prod(run.lattice), run.colors, charges.flow_time
    )
    t0, chi = scales.estimates["t0"], at_end.estimates["chi"]
    at_t0 = at_t0.doubted(chi.doubt or t0.doubt) if t0 and chi else Results(dict.fromkeys(at_t0.estimates))
    rows = {}
    for time, charge, t2e in zip(times, history.T, stats.energy_curve(times, energy, timeline), strict=True):
        q2 = _q2_like(final, charge, timeline)
        name, quarter = _quarter(q2, charges)
        rows[float(time)] = {"t2_e": t2e, "q2": q2, name: quarter}
    unflowed = {"plaquette": run.plaquette[charges.rows], **numbers_of(charges)}
    means = Results({name: stats.average(values, timeline).mean for name, values in unflowed.items()})
    if "polyakov" in run.saved:
        means |= Results(facts={"polyakov_axis": "txyz"[run.polyakov_axis]})
    return scales | at_t0 | means | Results(by_flow_time=rows)


def _scale(charges: Charges) -> Results:
    """Names the scale in use, or what is missing for a result in MeV."""
    scale, notices = charges.scale, []
    if charges.lattice is None:
        notices.append(Notice("no_lattice", "χ needs the volume; give --lattice, such as 24x12x12x12."))
    if scale is None:
        low, high = NECCO_SOMMER_RANGE
        beta = f", or --beta for the SU(3) Wilson action between {low} and {high}"
        if charges.other_group:
            beta = ": the formula for β holds for SU(3) only"
        elif charges.beta is not None:
            beta = f": β = {charges.beta:g} is outside Necco and Sommer's range, {low} to {high}"
        message = f"No scale is known, so results are in lattice units. For MeV give --spacing_fm{beta}."
        return Results(notices=(*notices, Notice("no_scale", message)), facts={"scale": None})
    if charges.other_group:
        return Results({"spacing_fm": scale.spacing_fm}, tuple(notices), {"scale": scale.source})
    if charges.lattice is not None:
        notices += stats.box_notices(charges.lattice, scale)
    facts = {"scale": scale.source, "r0_fm": stats.R0_FM}
    return Results({"spacing_fm": scale.spacing_fm}, tuple(notices), facts)
