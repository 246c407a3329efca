"""Judges a trained model against Monte Carlo data that it has not seen.

Measurements that the model was trained on are recognised and left out, so DIR may be the run that
`train --training_configs` took the first part of.
"""

import os
from pathlib import Path

from absl.flags import DEFINE_multi_string, FlagValues

from lqcd_gan.cli import charge_options, options
from lqcd_gan.cli.command import Output

ARGUMENTS = "MODEL TABLE|DIR..."


def define_flags(flags: FlagValues) -> None:
    """Defines the flags of `evaluate`."""
    options.path(flags, "out", None, "Folder for a report with figures. Default: no report.")
    text = "The run that a model of densities was trained on; repeat the flag for several. Default: DIR."
    DEFINE_multi_string("training", None, text, flag_values=flags)
    options.seed(flags)
    charge_options.define(flags)


def run(flags: FlagValues, model: str, *sources: str) -> Output:
    """Prints the comparison. A model that fails is a result, not an error."""
    from lqcd_gan.workflows.analysis.loading import load_charges
    from lqcd_gan.workflows.analysis.page_files import REPORT_NAME
    from lqcd_gan.workflows.generators.evaluation import evaluate

    training = flags.training and load_charges(list(map(os.path.expanduser, flags.training)))
    comparison = evaluate(Path(model), charge_options.load(flags, sources), flags.seed, flags.out, training)
    report = flags.out and flags.out / REPORT_NAME
    text = comparison.as_text() + (f"\nReport: {report}" if report else "")
    return Output(text, {**comparison.as_json(), "report": report})
