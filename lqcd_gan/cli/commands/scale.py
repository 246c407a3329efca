"""The scales of a run folder side by side: r0, t0 and w0, the spacing from each, and Necco and Sommer's.

r0 needs a run made with --save=loops. Draws t²E, the effective potentials and V(r).
"""

from absl.flags import FlagValues

from lqcd_gan.cli import charge_options, options
from lqcd_gan.cli.command import Output
from lqcd_gan.report.text import printable

ARGUMENTS = "DIR..."


def define_flags(flags: FlagValues) -> None:
    """Defines the flags of `scale`."""
    options.beta(flags, text="For a run that does not record it.")
    charge_options.skip(flags)
    options.path(flags, "out", None, "Folder for the figures. Default: DIR/plots.")


def run(flags: FlagValues, *sources: str) -> Output:
    """Sets the scale of one ensemble's runs."""
    from lqcd_gan.report import tables
    from lqcd_gan.workflows.analysis import reporting
    from lqcd_gan.workflows.analysis.loading import load_charges
    from lqcd_gan.workflows.analysis.scale import set_scale

    charges = load_charges(sources, beta=flags.beta, skip=flags.skip)
    scales = set_scale(charges)
    text, data = tables.as_text(scales.results), scales.results.as_json()
    try:
        folder = reporting.write_scale_figures(scales, flags.out or reporting.default_folder(charges.path))
    except OSError as error:  # a colleague's run may be read-only, and the numbers are still wanted
        failure = f"no figures: {error.filename}: {error.strerror}; choose another folder with --out"
        return Output(text, data, [failure])
    return Output(f"{text}\n\nFigures: {printable(str(folder))}", {**data, "figures": folder})
