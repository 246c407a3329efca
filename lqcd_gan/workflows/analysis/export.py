"""Exports results to CSV or JSON."""

from pathlib import Path

from lqcd_gan.errors import InputError
from lqcd_gan.io import storage
from lqcd_gan.io.csv_text import write_csv
from lqcd_gan.io.json_text import to_json
from lqcd_gan.report import tables
from lqcd_gan.stats import Results

_FIRST_COLUMNS = ("quantity", "flow_time", "value", "error", "unreliable")


def export(results: Results, path: Path) -> None:
    """Writes a new file, in the format that its name ends in."""
    if path.suffix.lower() not in (".json", ".csv"):
        raise InputError(f"{path}: unknown format for results; end the name in .csv or .json")
    storage.refuse_existing(path)
    with storage.atomic_write(path) as file:
        if path.suffix.lower() == ".json":
            file.write(f"{to_json(results)}\n".encode())
        else:
            records = list(tables.records(results))
            columns = dict.fromkeys([*_FIRST_COLUMNS, *(name for record in records for name in record)])
            write_csv(file, list(columns), records)
