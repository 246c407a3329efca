"""Rewrites the gauge file IN as the new file OUT.

IN may be a NERSC, ILDG, SciDAC, MILC or openQCD file, and is verified first. The links are not
reunitarised, and the checksums and plaquette of OUT are computed from what is written.

If OUT ends in .vtkhdf, IN is a run folder or a file of generated fields, and one of its charge densities is
written for ParaView or PyVista. If OUT ends in .csv, IN is a run folder, and its measurements are written
with a row for each configuration and flow time.
"""

from pathlib import Path

from absl.flags import FlagValues

from lqcd_gan.cli import options
from lqcd_gan.cli.command import Output
from lqcd_gan.errors import InputError
from lqcd_gan.report.text import printable

ARGUMENTS = "IN OUT"
_FORMAT_OF_SUFFIX = {
    ".ildg": "ildg",
    ".lime": "ildg",
    ".nersc": "nersc",
    ".milc": "milc",
    ".openqcd": "openqcd",
}


def define_flags(flags: FlagValues) -> None:
    """Defines the flags of `convert`."""
    formats = tuple(dict.fromkeys(_FORMAT_OF_SUFFIX.values()))
    options.choice(flags, "format", None, formats, f"One of {', '.join(formats)}. Default: what OUT ends in.")
    options.precision(flags, None, "Of an ILDG or NERSC file, by default that of IN")
    options.lattice(flags, text="For a file that does not record them.")
    options.beta(flags, text="To record it in an ILDG or NERSC file.")
    options.integer(flags, "index", None, "Which charge density, counted from 0. Default: 0.", minimum=0)


def run(flags: FlagValues, source: str, target: str) -> Output:
    """Converts one file."""
    is_density, is_table = (Path(target).suffix.lower() == suffix for suffix in (".vtkhdf", ".csv"))
    of_gauge_files = ["format", "precision", "lattice", "beta"] * (is_density or is_table)
    for name in [*of_gauge_files, *["index"] * (not is_density)]:
        if flags[name].value is not None:
            raise InputError(f"--{name} does not apply to a file like {target}; leave it out")
    if is_table:
        from lqcd_gan.workflows.files.conversion import export_table

        count = export_table(Path(source), Path(target))
        return Output(f"Wrote {printable(target)}: {count} measurements.", {"path": target, "n": count})
    if is_density:
        from lqcd_gan.workflows.files.conversion import export_density

        charge = export_density(Path(source), Path(target), flags.index or 0)
        return Output(
            f"Wrote {printable(target)}: a density with Q = {charge:.3f}.", {"path": target, "charge": charge}
        )
    file_format = flags.format or _FORMAT_OF_SUFFIX.get(Path(target).suffix.lower())
    if file_format is None:
        raise InputError(
            f"{target} names no format; give --format, or end it in {', '.join(_FORMAT_OF_SUFFIX)}"
        )

    from lqcd_gan.workflows.files.conversion import convert
    from lqcd_gan.workflows.files.inspection import gauge_facts

    header = convert(Path(source), Path(target), file_format, flags.precision, flags.lattice, flags.beta)
    text = (
        f"Wrote {printable(target)}: {header.format}, SU({header.colors}) on {header.lattice}, "
        f"{header.precision} precision."
    )
    return Output(text, {"path": target, **gauge_facts(header)})
