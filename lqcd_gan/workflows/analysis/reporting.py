"""Puts together the report of a run, a table or generated samples."""

import dataclasses
from pathlib import Path

import numpy as np

from lqcd_gan import io, stats
from lqcd_gan.errors import InputError
from lqcd_gan.report import charge_figures, isosurfaces, page
from lqcd_gan.report.canvas import Plot
from lqcd_gan.report.scale_figures import scale_plots
from lqcd_gan.stats import Results
from lqcd_gan.stats.topology.sectors import NEAR_INTEGER
from lqcd_gan.workflows.analysis.charges import Charges, require_same_ensemble
from lqcd_gan.workflows.analysis.ensemble_checks import judged
from lqcd_gan.workflows.analysis.page_files import write_figures, write_page
from lqcd_gan.workflows.analysis.scale import Scales, set_scale
from lqcd_gan.workflows.analysis.susceptibility import analyze, by_sample_size

_GENERATOR_TEXT = (
    "Generated charges are not new measurements. The true error is the training set's, with the generator's "
    "bias and the sampling error added. A charge is near an integer if |Q/Z − round(Q/Z)| < "
    f"{NEAR_INTEGER}. A "
    "correlation near 1 with the nearest training row means that the generator copies."
)


@dataclasses.dataclass(frozen=True)
class Report:
    """The page that was written, and the results of `analyze` that it shows."""

    path: Path
    monte_carlo: Results | None
    generated: Results | None


def default_folder(source: Path) -> Path:
    """Where the figures of a run folder or a table go unless the user says otherwise."""
    return source / "plots" if source.is_dir() else source.with_name(f"{source.name}.plots")


def write_report(charges: Charges, out: Path, generated: Charges | None = None) -> Report:
    """Writes `out`/report.html, and each of its figures as PNG and PDF into `out`/figures.

    Args:
        charges: Monte Carlo charges, or generated ones on their own.
        out: A folder. An earlier report in it is replaced; no other file is.
        generated: Generated charges to set beside the Monte Carlo ones.
    """
    real = None if charges.provenance else judged(charges)
    if generated is not None:
        _check_comparable(charges, generated)
    elif real is None:
        generated = charges
    monte_carlo, sampled = (analyze(each) if each else None for each in (real, generated))
    plots = [
        charge_figures.histogram(*(sample_of(each) if each else None for each in (real, generated))),
        charge_figures.convergence(*(by_sample_size(each) if each else {} for each in (real, generated))),
    ]
    sections = [page.Section("Distribution and convergence", plots=plots)]
    if real and monte_carlo:
        sections.insert(0, page.Section("Monte Carlo", "", monte_carlo, _chain_plots(real, monte_carlo)))
    if generated and sampled:
        quality = sampled | _near_integers(real, generated, sampled["q2"].doubt) if real else sampled
        sections.append(page.Section("Generator", _GENERATOR_TEXT, quality))
    if real and real.run and monte_carlo:
        sections.append(_scale_section(set_scale(real), monte_carlo))
    headlines = [
        (name, each) for name, each in (("Monte Carlo", monte_carlo), ("Generator", sampled)) if each
    ]
    sections += _density_sections(real, generated)
    return Report(write_page("Topological susceptibility", headlines, sections, out), monte_carlo, sampled)


def write_scale_figures(scales: Scales, out: Path) -> Path:
    """Writes the figures of `scale` as `write_report` would, and returns their folder."""
    return write_figures(scale_plots(scales.results, scales.energy, scales.potential), out)


def _check_comparable(real: Charges, generated: Charges) -> None:
    if real.provenance:
        raise InputError(f"{real.path} is generated; give the Monte Carlo data first, and this as --samples")
    if not generated.provenance:
        raise InputError(
            f"{generated.path} was not written by `lqcd-gan sample`; --samples needs such a file"
        )
    require_same_ensemble(generated.path, generated, real)


def _density_sections(real: Charges | None, generated: Charges | None) -> list[page.Section]:
    """The first field of each source that has any."""
    fields = {}
    if real and real.has_densities:
        fields["Monte Carlo"] = real.earliest(1).densities()[0]
    if generated and generated.provenance and generated.provenance.target == "density":
        fields["generated"] = io.read_densities(generated.path, slice(1))[0]
    if not fields:
        return []
    level = isosurfaces.level_for(np.stack(list(fields.values())))
    return [
        page.Section(
            "Charge density", plots=[isosurfaces.by_time("fields", "The first field.", fields, level)]
        )
    ]


def thermalization_plots(real: Charges) -> list[Plot]:
    """The plaquette from the hot and the cold start, if the charges come from a generated run."""
    records = [record for record in real.run.thermalization if len(record.hot)] if real.run else []
    if not (real.run and records):
        return []
    hot, cold = zip(*((record.hot, record.cold) for record in records), strict=True)
    return [
        charge_figures.thermalization(
            hot, cold, stats.average(real.run.plaquette[real.rows], real.timeline).mean
        )
    ]


def _chain_plots(real: Charges, results: Results) -> list[Plot]:
    plots = [*thermalization_plots(real), charge_figures.charge_history(real.charge, real.timeline)]
    if run := real.run:
        plots.append(charge_figures.charge_along_flow(run.flow_times, run.charge[real.rows], results))
    return plots


def sample_of(charges: Charges) -> charge_figures.Sample:
    """The charges as a histogram needs them."""
    if charges.provenance:
        return charge_figures.Sample.in_rows(charges.charge, charges.provenance.generator.row_length)
    return charge_figures.Sample.along(charges.charge, charges.timeline)


def _near_integers(real: Charges, generated: Charges, doubt: str | None) -> Results:
    """Whether the generator, of which there may be a `doubt`, has learned the topological sectors."""
    distance = stats.peak_distance(real.charge)
    shares = {
        name: stats.distribution(charges.charge, distance, charges.timeline)["near_integer"]
        for name, charges in (("near_integer", real), ("near_integer_generated", generated))
    }
    shares["near_integer_generated"] = shares["near_integer_generated"].doubted(doubt)
    return Results(shares, facts={"sector_spacing": distance})


def _scale_section(scales: Scales, shown: Results) -> page.Section:
    """The scales, without the facts and warnings that the page has shown already."""
    results = scales.results
    fresh = Results(
        results.estimates,
        tuple(notice for notice in results.notices if notice not in shown.notices),
        {name: fact for name, fact in results.facts.items() if name not in shown.facts},
    )
    return page.Section("Scale", "", fresh, scale_plots(results, scales.energy, scales.potential))
