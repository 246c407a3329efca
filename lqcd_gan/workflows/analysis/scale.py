"""The scales of a run side by side: r0 from Wilson loops, t0 and w0 from the flow, and Necco and Sommer's."""

import dataclasses
from collections.abc import Sequence

from lqcd_gan import definitions, stats
from lqcd_gan.errors import InputError
from lqcd_gan.stats import Notice, Results
from lqcd_gan.workflows.analysis.charges import Charges
from lqcd_gan.workflows.analysis.ensemble_checks import describe, doubts_of, judged


@dataclasses.dataclass(frozen=True)
class Scales:
    """The results, and the curves they were read from.

    Attributes:
        results: docs/scale.md lists the names.
        energy: t²⟨E⟩ by flow time.
        potential: The static potential by separation; empty if the run has no loops.
    """

    results: Results
    energy: dict[float, stats.Estimate]
    potential: Sequence[stats.PotentialPoint]


def flow_scales(charges: Charges, names: Sequence[str]) -> stats.Results:
    """Those of a run's t0 and w0. Only a gradient flow defines them."""
    run = charges.run
    assert run is not None
    reference = Results(facts={"flow_reference": stats.flow_reference(run.colors)})
    if run.flow in definitions.GRADIENT_FLOWS:
        return reference | stats.flow_scales(
            run.flow_times, run.energy[charges.rows], charges.timeline, names, run.colors
        )
    message = f"t0 and w0 are defined by a gradient flow, not by --flow={run.flow}; rerun with --flow=wilson."
    return reference | Results(dict.fromkeys(names), (Notice("no_gradient_flow", message),))


def set_scale(charges: Charges) -> Scales:
    """Finds every scale that a run's data allows. Notices say what each of the others needs."""
    charges = judged(charges)
    run, timeline = charges.run, charges.timeline
    if run is None:
        raise InputError(
            f"{charges.path} is a table; the scale needs the --out folder of generate or measure"
        )
    energy = run.energy[charges.rows]
    if "loops" in run.saved:
        potential = stats.static_potential(run.loops(charges.rows), run.loop_separations, timeline)
    else:
        save = ",".join(dict.fromkeys([*run.save, "loops"]))
        message = f"r0 needs Wilson loops; rerun {run.command} with --save={save} and a new --out."
        potential = stats.StaticPotential(Results({"r0": None}, (Notice("no_loops", message),)))
    results = potential.results | flow_scales(charges, ("t0", "w0"))
    if run.colors == 3:
        results |= Results(stats.spacings_from_scales(results.estimates), facts={"r0_fm": stats.R0_FM})
        if results.estimates["t0"] and (run.flow, run.energy_definition) != ("wilson", "clover"):
            message = (
                f"With --flow={run.flow} and --energy={run.energy_definition}, the spacings from t0 and w0 "
                "have other lattice artefacts than with the usual Wilson flow and clover. No error here "
                "includes them."
            )
            results |= Results(notices=(Notice("other_artefacts", message),))
    results = Results(notices=doubts_of(charges)) | results

    if formula := stats.choose_scale(charges.beta):
        results |= Results({"r0_necco_sommer": formula.r0, "spacing_fm_necco_sommer": formula.spacing_fm})
    measured = results.estimates.get("spacing_fm_from_t0")
    if run.colors == 3 and (scale := charges.scale or (measured and stats.Scale(measured, "t0"))):
        results |= Results(notices=tuple(stats.box_notices(run.lattice, scale)))
    curve = stats.energy_curve(run.flow_times, energy, timeline)
    return Scales(
        Results(facts=describe(charges)) | results | Results(notices=charges.notices),
        dict(zip(run.flow_times.tolist(), curve, strict=True)),
        potential.points,
    )
