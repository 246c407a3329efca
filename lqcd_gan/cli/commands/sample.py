"""Draws charges, or fields of charge density, from a trained model.

They are not new measurements. The file records the training set's error and the generator's bias, and
`lqcd-gan analyze` includes both in its errors.
"""

from pathlib import Path

from absl.flags import FlagValues

from lqcd_gan.cli import options
from lqcd_gan.cli.command import Output

ARGUMENTS = "MODEL"


def define_flags(flags: FlagValues) -> None:
    """Defines the flags of `sample`."""
    options.out(flags, "A new file: NAME.h5, or for charges also NAME.txt, with one a line.")
    options.integer(flags, "count", 1600, "Charges or fields to draw.")
    options.integer(flags, "charge", None, "Draw only fields of this topological sector.", minimum=-1000)
    options.seed(flags)


def run(flags: FlagValues, model: str) -> Output:
    """Samples, and says what the samples are worth."""
    from lqcd_gan.workflows.analysis.model_summary import (
        generator_q2_of,
        imposed_charge_note,
        model_warnings,
        training_q2_of,
    )
    from lqcd_gan.workflows.generators.sampling import sample

    provenance = sample(Path(model), flags.out, flags.count, flags.seed, flags.charge)
    kind = "fields" if provenance.target == "density" else "charges"
    text = (
        f"Wrote {provenance.count} generated {kind} to {flags.out}. They hold no more information than the "
        f"{provenance.training.size} measured ones that the model learned from."
    )
    if provenance.generator.correction is not None:
        text += f"\n{imposed_charge_note(provenance.generator)}"
    if flags.charge is not None and provenance.training.has_peaks:
        peak = flags.charge * provenance.training.sector_spacing
        text += f"\nThe training set's peak of that sector lies at Q = {peak:.2f}."
    warnings = model_warnings(provenance.training, provenance.generator)
    return Output(
        "\nWarning: ".join([text, *map(str, warnings)]),
        {
            "samples": flags.out,
            "n": provenance.count,
            "training_q2": training_q2_of(provenance.training),
            "generator_q2": generator_q2_of(provenance.training, provenance.generator),
            "provenance": provenance,
            "warnings": warnings,
        },
    )
