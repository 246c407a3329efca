"""The flags of the commands that read charges, for what a table or a run does not say itself."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from absl.flags import FlagValues

from lqcd_gan.cli import options

if TYPE_CHECKING:
    from lqcd_gan.workflows.analysis.charges import Charges


def define(flags: FlagValues) -> None:
    """Defines all the flags of `load`."""
    define_for_tables(flags)
    skip(flags)
    options.number(
        flags, "flow_time", None, "Take Q at this recorded flow time. Default: the last.", allow_zero=True
    )
    options.beta(flags, text="For data that does not record it.")
    options.lattice(flags, text="For data that does not record them.")
    options.spacing_fm(flags)
    options.number(flags, "spacing_error_fm", 0.0, "The error of --spacing_fm.", allow_zero=True)


def skip(flags: FlagValues) -> None:
    """Defines --skip."""
    options.integer(flags, "skip", 0, "Drop so many measurements at the start of each chain.", minimum=0)


def define_for_tables(flags: FlagValues) -> None:
    """Defines --column, --where and --header."""
    options.string(flags, "column", None, "The column of a table that holds the charge: a name or a number.")
    text = "Keeps the rows of a table that have these values, such as beta=6.0,t=4."
    options.define(flags, "where", None, text, _conditions, "COLUMN=VALUE, or several with commas between")
    text = "Names for all of a table's columns, such as config,flow_time,-,Q. The name - ignores a column."
    options.define(flags, "header", None, text, _names, "names with commas between")


def for_tables(flags: FlagValues) -> dict[str, Any]:
    """Those three flags, as arguments of `io.read_table`."""
    return {"column": flags.column, "where": flags.where, "header": flags.header}


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _conditions(text: str) -> dict[str, str]:
    return {name.strip(): value.strip() for name, value in (part.split("=") for part in text.split(","))}


def load(flags: FlagValues, sources: Sequence[str]) -> "Charges":
    """Loads charges as those flags say."""
    from lqcd_gan.workflows.analysis.loading import load_charges

    ensemble: dict[str, Any] = {
        name: flags[name].value
        for name in ("beta", "lattice", "spacing_fm", "spacing_error_fm", "skip", "flow_time")
    }
    return load_charges(sources, **for_tables(flags), **ensemble)
