"""What every analysis says first: which ensemble this is, and how far it can be trusted."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from lqcd_gan import io, stats
from lqcd_gan.observables import OBSERVABLES, single_numbers
from lqcd_gan.stats.equilibrium import UNSETTLED
from lqcd_gan.workflows.analysis.charges import Charges

_MOST_PROBLEMS = 3


def describe(charges: Charges) -> dict[str, Any]:
    """The facts that identify the data."""
    facts: dict[str, Any] = {"source": ", ".join(map(str, (charges.path, *charges.further_paths)))}
    facts["generated"] = charges.provenance is not None
    facts["n"] = len(charges.charge)
    if charges.provenance:
        facts["training_size"] = charges.provenance.training.size
    else:
        facts["chains"] = len(charges.timeline.lengths)
    facts["definition"] = charges.definition and str(charges.definition)
    facts["energy_definition"] = charges.run.energy_definition if charges.run else None
    return facts | {"lattice": charges.lattice, "beta": charges.run.beta if charges.run else charges.beta}


def short_flow_notice(charges: Charges) -> stats.Notice | None:
    """Says if the flow stopped before about t0/2, where Q is still far from its topological value."""
    usual, run, time = (
        None if charges.other_group else stats.default_flow_time(charges.beta, charges.spacing_fm),
        charges.run,
        charges.flow_time,
    )
    if usual is None and run is not None:
        index = run.time_index(time)
        reached = run.flow_times[index] ** 2 * run.energy[charges.rows, index].mean()
        enough = reached > stats.flow_reference(run.colors) / 2
    else:
        enough = time is None or time > (usual or 0) / 4
    if enough:
        return None
    message = (
        f"At flow time {charges.flow_time:g} the field is too rough for Q to count its topology, so χ is "
        "wrong. Rerun with a --flow_time of about twice t0."
    )
    return stats.Notice("short_flow", message, "flow too short")


def judged(charges: Charges) -> Charges:
    """The charges on a timeline that carries the ensemble's slowest mode and doubts into every average.

    Generated charges are returned as they are: their doubts are in their provenance.
    """
    if charges.provenance:
        return charges
    evidence = {f"the column {name}": values for name, values in charges.evidence.items()}
    known = [notice for notice in charges.notices if notice.doubt]
    if run := charges.run:
        evidence |= {
            "the plaquette": run.plaquette[charges.rows],
            "the flowed E": run.energy[charges.rows, -1],
        }
        evidence |= {f"the {OBSERVABLES[name].label}": values for name, values in numbers_of(charges).items()}
        known += thermalization_notices(run)
    timeline = stats.judge(charges.charge, charges.timeline, evidence, known, not short_flow_notice(charges))
    scale = charges.scale
    if run and scale and scale.source == "t0" and not isinstance(charges.timeline, stats.JudgedTimeline):
        # This scale is itself made from the ensemble, so it takes the tail and the doubts too.
        t0 = stats.flow_scales(run.flow_times, run.energy[charges.rows], timeline, ["t0"])
        if spacing := stats.spacings_from_scales(t0.estimates)["spacing_fm_from_t0"]:
            scale = dataclasses.replace(scale, spacing_fm=spacing)
    return dataclasses.replace(charges, timeline=timeline, scale=scale)


def doubts_of(charges: Charges) -> tuple[stats.Notice, ...]:
    """The reasons to distrust every number from charges that have been `judged`."""
    return stats.JudgedTimeline.of(charges.timeline).notices


def numbers_of(charges: Charges) -> dict[str, np.ndarray]:
    """A run's observables that are single numbers, each float[n]. A phase changes no other observable."""
    assert charges.run is not None
    stored = {name: charges.run.values(name, charges.rows) for name in single_numbers(charges.run)}
    return {
        name: np.abs(values.astype(complex)) if OBSERVABLES[name].is_complex else values.astype(float)
        for name, values in stored.items()
    }


def thermalization_notices(run: io.Run) -> list[stats.Notice]:
    """One notice for all chains that may not have been in equilibrium, if there are any."""
    problems = run.thermalization_problems()
    sentences = (
        f"Chain {', '.join(str(chain) for chain in problems if problems[chain] == problem)}: {problem}"
        for problem in dict.fromkeys(problems.values())
    )
    message = " ".join(itertools.islice(sentences, _MOST_PROBLEMS))
    return [stats.Notice("not_thermalised", message, UNSETTLED)] if problems else []
