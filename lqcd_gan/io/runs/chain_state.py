"""The checkpoint of one Markov chain. Its random keys follow from seed, chain and sweep."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lqcd_gan.io import storage
from lqcd_gan.io.runs import run_folder, run_writer

CHECKPOINT_FILE = "checkpoint.h5"


@dataclasses.dataclass
class ChainState:
    """A Markov chain's position.

    Attributes:
        links: complex[4, t, x, y, z, N, N], or None while they are on a device.
        sweep: The sweeps made since the start.
        plaquettes: One for each sweep of thermalisation so far, and for the start.
        charges: The cooled charge by sweep, at those sweeps of thermalisation at which it was taken.
    """

    links: Any
    sweep: int
    plaquettes: list[float]
    charges: dict[int, float] = dataclasses.field(default_factory=dict)


def write_checkpoint(stream: Path, states: dict[str, ChainState]) -> None:
    """Saves a chain ("hot") and, while it thermalises, its companion ("cold")."""
    arrays = {}
    for start, state in states.items():
        arrays[f"{start}_links"] = np.asarray(state.links)
        arrays[f"{start}_sweep"] = np.array([state.sweep])
        arrays[f"{start}_plaquettes"] = np.array(state.plaquettes)
        if state.charges:
            arrays[f"{start}_charges"] = np.array(list(state.charges.items()))
    run_writer.write_block(stream / CHECKPOINT_FILE, arrays)


def read_checkpoint(stream: Path) -> dict[str, ChainState]:
    """The inverse of `write_checkpoint`; empty for a chain that has not been saved."""
    if not (stream / CHECKPOINT_FILE).exists():
        return {}
    arrays = run_folder.read_block(stream / CHECKPOINT_FILE)
    return {
        start: ChainState(
            arrays[f"{start}_links"],
            int(arrays[f"{start}_sweep"][0]),
            arrays[f"{start}_plaquettes"].tolist(),
            _charges(arrays, start),
        )
        for start in ("hot", "cold")
        if f"{start}_links" in arrays
    }


def read_charges(stream: Path) -> dict[int, float]:
    """The `charges` of a chain's checkpoint, without reading its links."""
    if not (stream / CHECKPOINT_FILE).exists():
        return {}
    with storage.read_hdf5(stream / CHECKPOINT_FILE, run_folder.FORMAT, run_folder.VERSION) as file:
        return _charges(file, "hot")


def _charges(arrays: Mapping[str, Any], start: str) -> dict[int, float]:
    name = f"{start}_charges"
    return {int(sweep): charge for sweep, charge in arrays[name][:].tolist()} if name in arrays else {}
