"""The topological susceptibility of a run folder, a table of charges or generated samples.

Several run folders of one ensemble are taken as its chains.
Errors include autocorrelation and, for generated charges, the error of the training set.
"""

from absl.flags import FlagValues

from lqcd_gan.cli import charge_options, options
from lqcd_gan.cli.command import Output
from lqcd_gan.errors import InputError

ARGUMENTS = "TABLE|DIR..."


def define_flags(flags: FlagValues) -> None:
    """Defines the flags of `analyze`."""
    charge_options.define(flags)
    definitions = "Q as measured (raw), round(Q) (rounded), or round(Q/Z) with Z fitted (rescaled)."
    options.choice(flags, "charge", "raw", ("raw", "rounded", "rescaled"), definitions)
    options.boolean(flags, "by_flow_time", "Also print the results at each flow time of a run.")
    options.path(flags, "out", None, "Also export the results to this new .csv or .json file.")


def run(flags: FlagValues, *sources: str) -> Output:
    """Analyses the data."""
    from lqcd_gan.report import tables
    from lqcd_gan.workflows.analysis.export import export
    from lqcd_gan.workflows.analysis.susceptibility import analyze

    results = analyze(charge_options.load(flags, sources), flags.charge)
    if flags.by_flow_time and not results.by_flow_time:
        raise InputError(f"{sources[0]} has no flow history; --by_flow_time needs a run folder")
    if flags.out:
        export(results, flags.out)
    return Output(tables.as_text(results, flags.by_flow_time), results.as_json())
