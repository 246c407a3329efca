"""Trains the M-DCGAN on the charges of a run or a table, or on a run's charge densities, and checks it.

The same command resumes an interrupted training, and a larger --steps extends a finished one.
"""

from absl.flags import FlagValues

from lqcd_gan.cli import charge_options, cluster_options, options
from lqcd_gan.cli.command import Output
from lqcd_gan.workflows.generators.training_config import RECIPES, TARGETS, TrainConfig

ARGUMENTS = "TABLE|DIR..."


def define_flags(flags: FlagValues) -> None:
    """Defines the flags of `train`."""
    options.out(flags, "Folder of the model.")
    options.choice(flags, "target", TrainConfig.target, TARGETS, "What to generate: charge or density.")
    define_training_flags(flags)
    options.seed(flags)
    charge_options.define(flags)
    cluster_options.define(flags)


def define_training_flags(flags: FlagValues) -> None:
    """Defines the flags that `study` has too."""
    options.choice(flags, "recipe", TrainConfig.recipe, RECIPES, "The GAN: default, or paper as published.")
    options.integer(flags, "steps", None, "Updates of both networks. Default: the recipe's.")
    options.integer(flags, "training_configs", None, "Train on the first so many measurements. Default: all.")


def run(flags: FlagValues, *sources: str) -> Output:
    """Trains, and describes the model."""
    from lqcd_gan.workflows.analysis.ensemble_checks import judged
    from lqcd_gan.workflows.analysis.model_summary import summarize_model
    from lqcd_gan.workflows.generators.training import train

    config = TrainConfig(flags.seed, flags.steps, flags.recipe, flags.target)
    with cluster_options.joined(flags):
        ensemble = judged(charge_options.load(flags, sources))  # a part inherits the doubts of the whole
        info = train(ensemble.earliest(flags.training_configs), flags.out, config)
    text, data = summarize_model(info)
    # The paper's recipe is offered as published, and is known to fail.
    failed = info.generator is not None and not data["passed"] and flags.recipe != "paper"
    failures = [f"{flags.out} failed its checks; try more --steps, or another --seed and --out"] * failed
    return Output(f"{text}\nModel: {flags.out}", {"model": flags.out, **data}, failures)
