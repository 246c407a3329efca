"""Measures E and Q along a flow on gauge files of one ensemble, into a run folder.

FILE is a NERSC, ILDG, SciDAC, MILC or openQCD file, or a folder of them. A bad file is reported and the
others are measured. The same --out resumes the run, and takes further files.

FILE may also be a run that was made with --save=links. Its fields keep their chains and sweeps, and flags
that are left out keep its values.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from absl.flags import FlagValues

from lqcd_gan.cli import cluster_options, options, run_options
from lqcd_gan.cli.command import Output
from lqcd_gan.report.text import printable

if TYPE_CHECKING:
    from lqcd_gan.io import Run

ARGUMENTS = "FILE..."
_MOST_LISTED = 20


def define_flags(flags: FlagValues) -> None:
    options.out(flags, "The run folder.")
    options.lattice(flags, text="For files that do not give them.")
    options.beta(flags, text="For files that do not give it.")
    options.integer(
        flags, "number_field", None, "Which number in a path counts the configurations, from 1 at the end."
    )
    run_options.define_measurement_flags(flags)
    cluster_options.define(flags)


def run(flags: FlagValues, *files: str) -> Output:
    from lqcd_gan.workflows.files.file_measurement import measure

    paths = [Path(file) for file in files]
    with cluster_options.joined(flags):
        result, failures = measure(
            paths, run_options.given(flags), flags.out, flags.number_field, flags.split
        )
    if result is None:
        return Output("Nothing was measured.", {"n": 0, "failures": failures}, failures)
    summary = run_options.summary(result, failures)
    rows = _rows(result)
    text = f"{_table(rows)}\n\n{summary.text}" if 0 < len(rows) <= _MOST_LISTED else summary.text
    return Output(text, {**summary.data, "measurements": rows}, failures)


def _rows(result: "Run") -> list[dict]:
    """Each file's plaquette, and its E and Q at the last flow time."""
    names = ("file", "chain", "number", "plaquette", "energy", "charge")
    columns = (result.chain, result.number, result.plaquette, result.energy[:, -1], result.charge[:, -1])
    return [dict(zip(names, row, strict=True)) for row in zip(result.source, *columns, strict=True)]


def _table(rows: list[dict]) -> str:
    from tabulate import tabulate

    shown = [row | {"file": printable(Path(row["file"]).name)} for row in rows]
    return tabulate(shown, headers="keys", floatfmt=".7g", disable_numparse=[0])
