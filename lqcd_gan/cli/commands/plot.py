"""Writes the report of a run folder, a table of charges or generated samples.

The report is one HTML page. Each of its figures is also written as PNG and PDF.
"""

from absl.flags import FlagValues

from lqcd_gan.cli import charge_options, options
from lqcd_gan.cli.command import Output
from lqcd_gan.report.text import printable

ARGUMENTS = "TABLE|DIR..."


def define_flags(flags: FlagValues) -> None:
    """Defines the flags of `plot`."""
    charge_options.define(flags)
    options.path(flags, "samples", None, "A file from `sample`, to show beside the Monte Carlo charges.")
    options.path(flags, "out", None, "Folder for the report. Default: DIR/plots, or TABLE.plots.")


def run(flags: FlagValues, *sources: str) -> Output:
    """Writes the report of the data."""
    from lqcd_gan.workflows.analysis import reporting
    from lqcd_gan.workflows.analysis.loading import load_charges

    charges = charge_options.load(flags, sources)
    generated = flags.samples and load_charges(
        flags.samples, None, flags.beta, flags.lattice, charges.spacing_fm, flags.spacing_error_fm
    )
    report = reporting.write_report(charges, flags.out or reporting.default_folder(charges.path), generated)
    return Output(f"Report: {printable(str(report.path))}", {"report": report.path})
