"""The report that sets a study beside Gao, Ying and Zhang, figure by figure and table by table."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from lqcd_gan import stats
from lqcd_gan.errors import InputError
from lqcd_gan.io.models import MODEL_NAME
from lqcd_gan.io.runs import stage_times
from lqcd_gan.report import charge_figures, page, paper_figures, paper_tables
from lqcd_gan.report.canvas import Plot
from lqcd_gan.report.scale_figures import scale_plots
from lqcd_gan.workflows.analysis import reporting
from lqcd_gan.workflows.analysis.charges import Charges
from lqcd_gan.workflows.analysis.ensemble_checks import judged
from lqcd_gan.workflows.analysis.page_files import write_page
from lqcd_gan.workflows.analysis.scale import set_scale
from lqcd_gan.workflows.analysis.susceptibility import analyze, susceptibility
from lqcd_gan.workflows.generators.evaluation import Evaluation
from lqcd_gan.workflows.generators.field_evaluation import FieldEvaluation
from lqcd_gan.workflows.study.paper_stages import Stages
from lqcd_gan.workflows.study.stages import TrainingStage

_SIZES_IN_SCAN = np.arange(4, 17, 2) / 16  # of the whole sample: the paper's 400 to 1600


def write_report(
    charges: Charges,
    with_loops: Charges,
    stages: Stages,
    failures: Mapping[TrainingStage, str],
    count: int,
    out: Path,
) -> reporting.Report:
    """Writes `out`/report.html and its figures. A stage in `failures` is left out, and the page says why."""
    charges, spacing_fm = judged(charges), _spacing_fm(charges)
    drawn = {
        stage: stage.draw(count)
        for stage in stages.trainings()
        if stage.config.target == "charge" and stage not in failures
    }
    generated = {
        recipe: _at_spacing(drawn[stage], spacing_fm)
        for recipe, stage in stages.charges.items()
        if stage in drawn
    }
    first, real = next(iter(stages.charges.values())), _at_spacing(charges, spacing_fm)
    remarks = [f"{stage.folder.name} is missing from this report: {why}" for stage, why in failures.items()]
    text = (
        "The numbers of figures and tables are those of Gao, Ying and Zhang (Chinese Physics C, 2024). To be "
        f"comparable, the results in MeV from here to Table 5 take a = {spacing_fm:.4g} fm as exact. The "
        "recipe 'paper' is the published one, and 'default' is ours."
    )
    monte_carlo = analyze(charges)
    smaller = {
        recipe: {stage.size: reporting.sample_of(drawn[stage]) for stage in row if stage in drawn}
        for recipe, row in stages.smaller.items()
    }
    sections = [
        page.Section("Monte Carlo", results=monte_carlo),
        page.Section("The paper, repeated", text, remarks=remarks),
        page.Section("Figure 1: thermalisation", plots=reporting.thermalization_plots(charges)),
        _scale_section(with_loops),
        page.Section("Figure 3: small samples", plots=[_small_samples(real, first.size)]),
        page.Section("Figure 4: smaller training sets", plots=paper_figures.by_training_size(smaller)),
        _convergence_section(real, generated),
        _cost_section(real, generated, stages, out),
        _distribution_section(real, generated),
    ]
    sections += _evaluations(stages.charges, failures, charges)
    field = paper_figures.real_field(charges.earliest(1).densities()[0])
    sections.append(page.Section("Figure 7: a real density", plots=[field]))
    sections += _evaluations(stages.fields, failures, charges)

    sampled = None if first in failures else analyze(drawn[first])
    headlines = [("Monte Carlo", monte_carlo), *([("Generator", sampled)] if sampled else [])]
    path = write_page("The M-DCGAN paper, repeated", headlines, sections, out)
    return reporting.Report(path, monte_carlo, sampled)


def _spacing_fm(charges: Charges) -> float:
    assert charges.scale is not None
    at_papers_beta = charges.beta == paper_tables.BETA and charges.spacing_fm is None
    return paper_tables.SPACING_FM if at_papers_beta else charges.scale.spacing_fm.value


def _at_spacing(charges: Charges, spacing_fm: float) -> Charges:
    return dataclasses.replace(charges, scale=stats.choose_scale(None, spacing_fm))


def _scale_section(with_loops: Charges) -> page.Section:
    scales = set_scale(with_loops)
    plots = scale_plots(scales.results, scales.energy, scales.potential)
    return page.Section(
        "Table 1: the scale",
        f"From a short ensemble of its own, with r0 = {stats.R0_FM} fm.",
        stats.Results(notices=scales.results.notices),
        [plot for plot in plots if plot.name != "flowed_energy"],
        paper_tables.scale(scales.results),
    )


def _small_samples(real: Charges, size: int) -> Plot:
    parts = [real.earliest(each) for each in (size // 3, size)]
    return paper_figures.small_samples([(reporting.sample_of(part), susceptibility(part)) for part in parts])


def _convergence_section(real: Charges, generated: Mapping[str, Charges]) -> page.Section:
    def scan(charges: Charges) -> dict[int, stats.Results]:
        sizes = np.maximum(2, np.rint(_SIZES_IN_SCAN * len(real.charge))).astype(int).tolist()
        return {size: susceptibility(charges.earliest(size)) for size in sizes if size <= len(charges.charge)}

    scans = scan(real), {recipe: scan(each) for recipe, each in generated.items()}
    text = (
        "χ^¼ in MeV. The paper's error for generated charges is a jackknife over them. It says how well the "
        "generator's own χ is known; the true error adds that of the training set, and the generator's bias."
    )
    return page.Section(
        "Table 4 and Figure 5: χ^¼ against sample size",
        text,
        plots=[paper_figures.convergence(*scans)],
        table=paper_tables.convergence(*scans),
    )


def _cost_section(real: Charges, generated: Mapping[str, Charges], stages: Stages, out: Path) -> page.Section:
    rates, configs = stage_times.seconds_per_unit(out), len(real.charge)
    stored = sum(path.stat().st_size for path in real.path.rglob("*") if path.is_file())
    per_config = np.array([rates.get(real.path.name, np.nan), stored / configs])
    methods = {}
    for recipe, charges in generated.items():
        stage = stages.charges[recipe]
        files = (stage.folder / MODEL_NAME, charges.path)
        own = rates.get(stage.folder.name, np.nan) * stage.done(), sum(path.stat().st_size for path in files)
        seconds, size = stage.size * per_config + own
        methods[recipe] = paper_tables.Method(len(charges.charge), seconds, size, susceptibility(charges))
    seconds, size = configs * per_config
    text = (
        "Times are the wall time of this study's stages. As in the paper, a generator's cost includes making "
        "its training set. The rows at equal true error scale the Monte Carlo run by 1/error²."
    )
    table = paper_tables.cost(paper_tables.Method(configs, seconds, size, susceptibility(real)), methods)
    return page.Section("Table 5: time and storage", text, table=table)


def _distribution_section(real: Charges, generated: Mapping[str, Charges]) -> page.Section:
    plots = [
        charge_figures.histogram(reporting.sample_of(real), reporting.sample_of(each)).variant(
            recipe, f"Recipe '{recipe}'."
        )
        for recipe, each in generated.items()
    ]
    return page.Section("Figure 6: the distribution of the charge", plots=plots)


def _evaluations(
    stages: Mapping[str, TrainingStage], failures: Mapping[TrainingStage, str], charges: Charges
) -> Iterator[page.Section]:
    for recipe, stage in stages.items():
        if stage in failures:
            continue
        title = f"The {stage.config.target} generator against held-out data, recipe '{recipe}'"
        try:
            evaluation = Evaluation(stage.folder, charges, stage.config.seed)
        except InputError as error:  # frozen charges can judge no model
            yield page.Section(title, remarks=[str(error)])
            continue
        plots = []
        if isinstance(evaluation.measured, FieldEvaluation):
            yield from _field_sections(recipe, evaluation.measured, evaluation.loss_plot())
            plots = [plot.variant(recipe) for plot in evaluation.measured.physics_plots()]
        yield page.Section.comparing(title, evaluation.comparison, plots)


def _field_sections(recipe: str, fields: FieldEvaluation, losses: Plot) -> list[page.Section]:
    examples = fields.examples(paper_tables.EXAMPLE_CHARGES)

    def section(title: str, plots: list[Plot], table: Sequence[Sequence[str]] = ()) -> page.Section:
        return page.Section(
            f"{title}, recipe '{recipe}'", plots=[plot.variant(recipe) for plot in plots], table=table
        )

    return [
        section("Figure 8: training", fields.epoch_plots()),
        section("Figure 9: the losses", [losses]),
        section("Figure 10: the scores", [fields.score_plot()]),
        section(
            "Figure 11 and Table 6: examples",
            [fields.example_plot(examples)],
            paper_tables.scores([each[:2] for each in examples]),
        ),
    ]
