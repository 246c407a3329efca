"""Does the whole job: generate, analyze, train, sample and the report.

Without flags it is a quick study of a few minutes. The same command on the same --out resumes it, and a
larger --configs extends it. A sweep is one heatbath sweep followed by --overrelax overrelaxation sweeps.
"""

from absl.flags import FlagValues

from lqcd_gan.cli import cluster_options, options, run_options
from lqcd_gan.cli.command import Output
from lqcd_gan.cli.commands import train
from lqcd_gan.workflows.generators.training_config import TrainConfig

ARGUMENTS = ""


def define_flags(flags: FlagValues) -> None:
    options.out(flags, "The study's folder.", default="runs/quick")
    run_options.define_ensemble_flags(flags, lattice="10x10x10x10", beta=5.85, configs=300)
    train.define_training_flags(flags)
    options.integer(flags, "count", 1600, "Charges to draw from the GAN.")
    options.boolean(
        flags,
        "whole_paper",
        "Go on to the scale and to both generators in both recipes, and report all beside the paper.",
    )
    cluster_options.define(flags)


def run(flags: FlagValues) -> Output:
    from lqcd_gan.io.runs.run_folder import STUDY_SUBFOLDER
    from lqcd_gan.report import tables
    from lqcd_gan.workflows.study.whole_job import StudyConfig, study

    job = run_options.job(flags, flags.out / STUDY_SUBFOLDER)
    training = TrainConfig(job.settings.seed or 0, flags.steps, flags.recipe)
    config = StudyConfig(job, training, flags.training_configs, flags.count, flags.whole_paper)
    with cluster_options.joined(flags):
        result = study(config, flags.out)
    if result is None:
        return Output("", {})
    monte_carlo, generated = result.report.monte_carlo, result.report.generated
    assert monte_carlo is not None
    lines = [
        tables.as_text(monte_carlo),
        "",
        f"Generator:   {tables.headline(generated) if generated else f'none. {result.no_generator}'}",
        f"Monte Carlo: {tables.headline(monte_carlo)}",
        f"Report:      {result.report.path}",
    ]
    data = {
        **monte_carlo.as_json(),
        "generator": generated,
        "no_generator": result.no_generator,
        "model": result.model,
        "report": result.report.path,
    }
    return Output("\n".join(lines), data)
