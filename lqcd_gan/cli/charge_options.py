"""The flags of the commands that read charges, for what a table or a run does not say itself."""

from typing import TYPE_CHECKING, Any

from absl.flags import FlagValues

from lqcd_gan.cli import options

if TYPE_CHECKING:
    from lqcd_gan.workflows.analysis.charges import Charges


def define(flags: FlagValues) -> None:
    """Defines the flags of `define_for_tables`, --beta, --lattice, --spacing_fm and --spacing_error_fm."""
    define_for_tables(flags)
    options.beta(flags, text="For data that does not record it.")
    options.lattice(flags, text="For data that does not record them.")
    options.spacing_fm(flags)
    options.number(flags, "spacing_error_fm", 0.0, "The error of --spacing_fm.", allow_zero=True)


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


def load(flags: FlagValues, source: str) -> "Charges":
    """Loads charges as those flags say."""
    from lqcd_gan.workflows.analysis.charges import load_charges

    ensemble: dict[str, Any] = {
        name: flags[name].value for name in ("beta", "lattice", "spacing_fm", "spacing_error_fm")
    }
    return load_charges(source, **for_tables(flags), **ensemble)
