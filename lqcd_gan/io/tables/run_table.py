"""A run's measurements as a table, with a row for each configuration and flow time, and back.

Settings are columns too, so that they survive a spreadsheet or a data frame.
"""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from lqcd_gan import definitions
from lqcd_gan.errors import InputError
from lqcd_gan.io import storage
from lqcd_gan.io.csv_text import write_csv
from lqcd_gan.io.runs.run_folder import Run, Thermalization
from lqcd_gan.io.tables.columns import Column
from lqcd_gan.observables import OBSERVABLES, single_numbers
from lqcd_gan.settings import Settings

_MEASURED = ("chain", "config", "flow_time", "Q", "energy", "plaquette")
_SETTINGS = (
    "command",
    "lattice",
    "colors",
    "flow",
    "charge_definition",
    "energy_definition",
    "polyakov_axis",
)
_SETTINGS_IF_KNOWN = ("beta", "stated_beta", "spacing_fm")
_NO_PROBLEM = "none"


def write_run_table(run: Run, path: Path) -> None:
    """Writes a new CSV file, with every digit of each number."""
    by_config = {"chain": run.chain, "config": run.number, "plaquette": run.plaquette}
    for name in single_numbers(run):
        values = run.values(name)
        by_config |= dict(zip(_parts(name), (values.real, values.imag), strict=False))
    constant = {
        name: value for name in (*_SETTINGS, *_SETTINGS_IF_KNOWN) if (value := getattr(run, name)) is not None
    }
    constant["lattice"] = definitions.lattice_text(run.lattice)
    problems = run.thermalization_problems()

    def rows() -> Iterator[dict[str, Any]]:
        for row in range(len(run)):
            shared = {name: values[row].item() for name, values in by_config.items()} | constant
            shared["problem"] = problems.get(shared["chain"], _NO_PROBLEM)
            for time, charge, energy in zip(run.flow_times, run.charge[row], run.energy[row], strict=True):
                yield shared | {"flow_time": time, "Q": charge, "energy": energy}

    storage.refuse_existing(path)
    with storage.atomic_write(path) as file:
        write_csv(file, list(dict.fromkeys([*_MEASURED, *by_config, *constant, "problem"])), rows())


def as_run(path: Path, table: Sequence[Column]) -> Run | None:
    """The run whose table these columns are, less any unfinished flows; None if they are another table."""
    columns = _by_name(table)
    if not columns.keys() >= {*_MEASURED, *_SETTINGS, "problem"} - {"polyakov_axis"}:
        return None
    chain, number, time = columns["chain"].counts(), columns["config"].counts(), columns["flow_time"].reals()
    times, slot = np.unique(time, return_inverse=True)
    configs, config = np.unique(np.column_stack([chain, number]), axis=0, return_inverse=True)
    grid = np.full((len(configs), len(times)), -1)
    grid[config, slot] = np.arange(len(time))
    if not (columns["Q"].reals()[grid[config, slot]] == columns["Q"].reals()).all():
        return None  # a configuration has two charges, which the general reader refuses
    grid = grid[(grid[:, -1] >= 0)]
    if (grid < 0).any():
        return None
    first = grid[:, 0]
    numbers = {}
    for name in OBSERVABLES:
        if columns.keys() >= set(_parts(name)):
            real, *imaginary = (columns[part].reals()[first] for part in _parts(name))
            numbers[name] = real + 1j * imaginary[0] if imaginary else real
    problems = dict(zip(chain[first].tolist(), columns["problem"].take(first).labels().tolist(), strict=True))
    return Run(
        **vars(dataclasses.replace(_settings(columns), flow_times=times, saved=tuple(numbers))),
        path=path,
        chain=chain[first],
        number=number[first],
        plaquette=columns["plaquette"].reals()[first],
        energy=columns["energy"].reals()[grid],
        charge=columns["Q"].reals()[grid],
        source=(),
        thermalization=tuple(
            Thermalization(each, np.empty(0), np.empty(0), "" if problem == _NO_PROBLEM else str(problem))
            for each, problem in problems.items()
        ),
        streams=(),
        places=np.empty((0, 2), int),
        in_memory=numbers,
    )


def recorded_problem(table: Sequence[Column]) -> str | None:
    """Any doubt about equilibrium in what is left of a run's table."""
    column = _by_name(table).get("problem")
    return (
        None
        if column is None or column.words is None
        else min(set(column.labels().tolist()) - {_NO_PROBLEM}, default=None)
    )


def _by_name(table: Sequence[Column]) -> dict[str, Column]:
    """Under the names that we wrote, whatever has become of their case and underscores."""
    names = (re.sub(r"[\s_]+", "_", column.name.strip().lower()) for column in table)
    return {"Q" if name == "q" else name: column for name, column in zip(names, table, strict=True)}


def _parts(name: str) -> list[str]:
    """The columns of an observable."""
    return [f"{name}_re", f"{name}_im"] if OBSERVABLES[name].is_complex else [name]


def _settings(columns: Mapping[str, Column]) -> Settings:
    values: dict[str, Any] = {}
    for name in columns.keys() & {*_SETTINGS, *_SETTINGS_IF_KNOWN}:
        column = columns[name]
        if column.stretches() > 1:
            raise InputError(f"{column} has several values, so these are several ensembles; use --where")
        values[name] = (column.reals() if column.numeric else column.take(np.zeros(1, int)).labels())[
            0
        ].item()
    try:
        settings = msgspec.convert(
            values | {"lattice": str(values["lattice"]).split("x")}, Settings, strict=False
        )
    except msgspec.ValidationError as error:
        raise InputError(
            f"its settings are not as `convert` wrote them ({error}); convert the run again"
        ) from None
    definitions.check_choice("the column flow", settings.flow, definitions.FLOWS)
    if len(settings.lattice) != 4 or min(settings.lattice) < 1 or settings.polyakov_axis not in range(4):
        raise InputError("its lattice is not as `convert` wrote it; convert the run again")
    return settings
