"""Finds the column that holds the charge, or that a flag names."""

from collections.abc import Sequence

from lqcd_gan.errors import InputError
from lqcd_gan.io.tables import names
from lqcd_gan.io.tables.columns import Column, named

# So many charges in a row never rise at every step.
_ROWS_TO_TELL_A_COUNTER = 10
_NO_CHARGE = (names.DERIVED_FROM_CHARGE, names.NUMBER, names.CHAIN, names.LIKELY_CHAIN, names.PLAQUETTE)


def find_charge(columns: Sequence[Column], choice: str | None) -> tuple[Column, list[Column]]:
    """The charge's column, which `choice` may name, and the other columns of the same table."""
    if choice is None:
        charge = _guess_charge(columns)
    elif len(found := matching(columns, choice)) == 1:
        charge = found[0]
    else:
        raise InputError(f"--column={choice} fits {len(found) or 'no'} columns; {_how_to_choose(columns)}")
    others = [column for column in columns if column is not charge and _same_table(column, charge)]
    if others and len(charge) >= _ROWS_TO_TELL_A_COUNTER and charge.counts_up():
        raise InputError(
            f"column {charge.position} counts up like configuration numbers, so it is not the "
            f"charge; {_how_to_choose(columns)}"
        )
    charge.reals()  # a bad cell is named before anything is concluded from the values
    if len(columns) == 1 and not charge.has_role(names.CHARGE) and len(charge.head) > _ROWS_TO_TELL_A_COUNTER:
        _refuse_number_as_heading(charge)
    return charge, others


def matching(columns: Sequence[Column], choice: str) -> list[Column]:
    """Matches a name exactly, then without regard to case or to an HDF5 group, and then a position."""
    found = [column for column in columns if column.name and column.name.lstrip("/") == choice.lstrip("/")]
    found = found or [
        column for column in columns if f"/{column.name}".lower().endswith(f"/{choice.lower()}")
    ]
    return found or [column for column in columns if str(column.position) == choice.lstrip("0")]


def starts_with_unnamed_counter(columns: Sequence[Column]) -> bool:
    """Whether there is no header, and the first of several columns can be the configuration number."""
    return len(columns) > 1 and not any(column.name for column in columns) and columns[0].counts_up()


def _refuse_number_as_heading(column: Column) -> None:
    """Some programs begin a list with its length, and pandas heads an unnamed column with 0."""
    first, *rest = map(str.strip, column.head)
    if first == str(len(column) - 1) or (
        first == "0" and not any(cell.lstrip("-+").isdecimal() for cell in rest)
    ):
        raise InputError(
            f"its first number, {first}, may be a heading and not a charge; "
            "if so, start its line with #, and if not, add the header line Q above it"
        )


def _same_table(one: Column, other: Column) -> bool:
    groups = {column.name.rpartition("/")[0] for column in (one, other) if column.name.startswith("/")}
    return len(groups) < 2 and len(one) == len(other)


def _guess_charge(columns: Sequence[Column]) -> Column:
    charges = named(columns, names.CHARGE)
    if len(charges) == 1:
        return charges[0]
    if charges:
        raise InputError(f"{len(charges)} columns are named like a charge; {_how_to_choose(columns)}")
    if starts_with_unnamed_counter(columns):
        candidates = [column for column in columns[1:] if column.numeric]
    else:
        candidates = [column for column in columns if column.numeric] or list(columns)
    if len(candidates) != 1:
        raise InputError(f"no column is named Q or charge; {_how_to_choose(columns)}")
    if candidates[0].has_role(*_NO_CHARGE):
        raise InputError(f"{candidates[0].name!r} is not the charge itself; give a table of Q")
    return candidates[0]


def _how_to_choose(columns: Sequence[Column]) -> str:
    listed = ", ".join(repr(column.name[:30]) for column in columns[:12] if column.name)
    by_name = f"by name ({listed}{', ...' if len(columns) > 12 else ''}) or " if listed else ""
    return f"choose the charge with --column, {by_name}by position (1 to {len(columns)})"
