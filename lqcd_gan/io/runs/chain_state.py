"""The checkpoint of one Markov chain. Its random keys follow from seed, chain and sweep."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lqcd_gan.io import storage
from lqcd_gan.io.runs import run_folder, run_writer

CHECKPOINT_FILE = "checkpoint.h5"
CHAIN, COMPANION = "hot", "cold"  # the roles in a checkpoint, which files name after their usual starts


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
    """Saves a chain and, while it thermalises, its companion."""
    arrays = {}
    for role, state in states.items():
        arrays[f"{role}_links"] = np.asarray(state.links)
        arrays[f"{role}_sweep"] = np.array([state.sweep])
        arrays[f"{role}_plaquettes"] = np.array(state.plaquettes)
        if state.charges:
            arrays[f"{role}_charges"] = np.array(list(state.charges.items()))
    run_writer.write_block(stream / CHECKPOINT_FILE, arrays)


def read_checkpoint(stream: Path) -> dict[str, ChainState]:
    """The inverse of `write_checkpoint`; empty for a chain that has not been saved."""
    if not (stream / CHECKPOINT_FILE).exists():
        return {}
    arrays = run_folder.read_block(stream / CHECKPOINT_FILE)
    return {
        role: ChainState(
            arrays[f"{role}_links"],
            int(arrays[f"{role}_sweep"][0]),
            arrays[f"{role}_plaquettes"].tolist(),
            _charges(arrays, role),
        )
        for role in (CHAIN, COMPANION)
        if f"{role}_links" in arrays
    }


def read_charges(stream: Path) -> dict[int, float]:
    """The `charges` of a chain's checkpoint, without reading its links."""
    if not (stream / CHECKPOINT_FILE).exists():
        return {}
    with storage.read_hdf5(stream / CHECKPOINT_FILE, run_folder.FORMAT, run_folder.VERSION) as file:
        return _charges(file, CHAIN)


def _charges(arrays: Mapping[str, Any], role: str) -> dict[int, float]:
    name = f"{role}_charges"
    return {int(sweep): charge for sweep, charge in arrays[name][:].tolist()} if name in arrays else {}
