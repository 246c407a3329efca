"""The files and the position of one Markov chain of a generated run."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lqcd_gan import io, stats
from lqcd_gan.errors import InputError
from lqcd_gan.io.runs import chain_state, run_folder, run_writer
from lqcd_gan.io.runs.chain_state import CHAIN, COMPANION, ChainState
from lqcd_gan.settings import Settings
from lqcd_gan.workflows.simulation import defaults, measurement
from lqcd_gan.workflows.simulation.settling import Verdict


class MarkovChain:
    """A chain whose every result is a function of the run's settings and the chain's number.

    Measurements reach the disk before the checkpoint does. After a kill the checkpoint may therefore lag,
    and the chain repeats the same sweeps up to its first missing measurement.

    Attributes:
        out: The run folder.
        number: Of the chain.
        quota: How many measurements it is to have.
        measured: How many it has.
        record: How it was thermalised; None until that is over.
        states: By role: the chain and, while it thermalises, its companion.
    """

    def __init__(self, out: Path, settings: Settings, number: int, quota: int, writes: bool):
        """Where several processes run a chain in step, all read its files and only one `writes` them."""
        self.number, self.quota, self._settings, self._writes = number, quota, settings, writes
        self.out, self._stream = out, stream_of(out, number)
        self._writer = run_writer.StreamWriter(self._stream, settings)
        self.measured, self.record = len(self._writer), run_folder.read_thermalization(self._stream)
        self.states = chain_state.read_checkpoint(self._stream)
        if (
            self.record is None and COMPANION not in self.states
        ):  # the record was lost, so the chain starts again
            self.states = {}
        elif self.record is not None:
            self.states.pop(COMPANION, None)

    def judge(self, sweeps: int, charge: Verdict) -> tuple[bool, io.Thermalization]:
        """Whether the plaquettes up to this sweep show equilibrium, and the record if no more are judged."""
        hot = np.array(self.states[CHAIN].plaquettes[: max(sweeps, charge.sweeps) + 1])
        cold = np.array(
            self.states[COMPANION].plaquettes[: defaults.companion_sweeps(sweeps, self._settings.start) + 1]
        )
        notice = stats.check_thermalization([hot[: sweeps + 1], cold])
        return not notice, io.Thermalization(
            self.number, hot, cold, notice.message if notice else charge.problem
        )

    def end_thermalization(self, record: io.Thermalization) -> None:
        """Call it just after `save`."""
        if self._writes:
            run_writer.write_thermalization(self._stream, record)
        self.record = record
        del self.states[COMPANION]

    @property
    def first_sweep(self) -> int:
        """That of the first measurement."""
        assert self.record is not None
        return len(self.record.hot) - 1

    def sweeps_to_next_stop(self) -> int:
        """Up to the next sweep at which a measurement is, or once was, due; zero if one is due now."""
        interval, sweep = self._settings.sweeps, self.states[CHAIN].sweep
        due = self.first_sweep + self.measured * interval
        if sweep > due:
            raise InputError(f"{self._stream} has lost its last measurements; restore it from a copy")
        return 0 if sweep == due else interval - (sweep - self.first_sweep) % interval

    def store(self, values: Mapping[str, Any]) -> None:
        """Appends the measurement that is due."""
        if self._writes:
            labels = {"chain": self.number, "number": self.states[CHAIN].sweep}
            measurement.store(self._writer, values, self._settings, **labels)
        self.measured += 1

    def save(self, links: Mapping[str, np.ndarray]) -> None:
        """Writes the measurements, and the checkpoint with these links for each of `states`."""
        if self._writes:
            self._writer.flush()
            states: dict[str, ChainState] = {
                role: dataclasses.replace(state, links=links[role]) for role, state in self.states.items()
            }
            chain_state.write_checkpoint(self._stream, states)


def stream_of(out: Path, number: int) -> Path:
    """A chain's folder."""
    return out / f"chain-{number:04d}"
