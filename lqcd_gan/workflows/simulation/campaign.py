"""Takes all chains of a generated run through thermalisation and measurement, shared among the teams."""

import bisect
import contextlib
import functools
import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from lqcd_gan.io import storage
from lqcd_gan.io.runs import chain_state, run_folder, run_writer
from lqcd_gan.settings import Settings
from lqcd_gan.workflows.runtime import cluster
from lqcd_gan.workflows.runtime.checkpoints import checkpoints
from lqcd_gan.workflows.runtime.progress import progress_bar
from lqcd_gan.workflows.runtime.teams import Team
from lqcd_gan.workflows.simulation import resources, settling
from lqcd_gan.workflows.simulation.chain_batch import ChainBatch
from lqcd_gan.workflows.simulation.markov_chain import MarkovChain, stream_of

type _SafePoint = Callable[[], None]

logger = logging.getLogger(__name__)


def _measured(out: Path, settings: Settings, chain: int) -> int:
    return len(run_writer.StreamWriter(stream_of(out, chain), settings))


def measured_so_far(out: Path, settings: Settings) -> list[int]:
    """How many measurements each chain has."""
    return [_measured(out, settings, chain) for chain in range(settings.chains)]


def quotas(done: Sequence[int], configs: int) -> list[int]:
    """Shares `configs` measurements among chains that have `done` some, as evenly as those allow."""

    def dealt(count: int) -> list[int]:
        return [max(have, len(range(chain, count, len(done)))) for chain, have in enumerate(done)]

    return dealt(bisect.bisect_left(range(configs), configs, key=lambda count: sum(dealt(count))))


class Campaign:
    """The work that a run lacks. Teams learn of each other's progress through the run's files.

    Attributes:
        quotas: How many measurements each chain is to have.
        done: How many each had at the start.
        first_sweeps: The length of thermalisation, for each chain that had finished it at the start.
    """

    def __init__(self, out: Path, settings: Settings, team: Team, configs: int):
        self._out, self._settings, self._team = out, settings, team
        self._chains = range(settings.chains)
        self.done = measured_so_far(out, settings)
        self.quotas = quotas(self.done, configs)
        records = (run_folder.read_thermalization(stream_of(out, number)) for number in self._chains)
        self.first_sweeps = {record.chain: len(record.hot) - 1 for record in records if record}

    def run(self) -> None:
        """Does the work. All processes call it, and it returns when all have finished."""
        unfinished = [number for number in self._chains if self.done[number] < self.quotas[number]]
        verdicts = [
            self._settle_charge(chains)
            for chains in settling.judged_together(self._settings)
            if set(unfinished) & set(chains) - set(self.first_sweeps)
        ]
        charge = settling.Verdict(*map(max, zip(*verdicts, strict=True)))
        cluster.barrier()  # from here on the chains are dealt differently
        self._measure(self._own(unfinished), charge)
        for number in unfinished:
            cluster.wait_for_files(functools.partial(self._is_finished, number))
        cluster.barrier()

    def _settle_charge(self, chains: range) -> settling.Verdict:
        """Thermalises chains until the charge has settled. A resumed run finds the same verdict again."""
        verdict = settling.Verdict()
        # A chain that is being measured cannot be thermalised further.
        latest = min(
            (self.first_sweeps[number] for number in chains if number in self.first_sweeps), default=math.inf
        )
        ends = [sweeps for sweeps in settling.verdict_sweeps(self._settings, len(chains)) if sweeps <= latest]
        for sweeps in ends:
            behind = [number for number in self._own(chains) if not self._has_reached(sweeps, number)]
            if behind and verdict.problem:
                logger.info(
                    "The charge still remembers its start; going on to sweep %d (--settling_limit=%d).",
                    sweeps,
                    self._settings.settling_limit,
                )
            self._in_batches(behind, lambda batch, safe_point, end=sweeps: batch.approach(end, safe_point))
            charges = []
            for number in chains:
                cluster.wait_for_files(functools.partial(self._has_reached, sweeps, number))
                history = chain_state.read_charges(stream_of(self._out, number))
                charges.append([history[sweep] for sweep in settling.window(sweeps)])
            verdict = settling.judge(np.array(charges), sweeps, sweeps == ends[-1])
            if not verdict.problem:
                break
        return verdict

    def _measure(self, own: Sequence[int], charge: settling.Verdict) -> None:
        total, measured = sum(self.quotas[number] for number in own), sum(self.done[number] for number in own)
        title = "Measuring" if self._team.teams == 1 else f"Measuring (one share of {self._team.teams})"

        def work(batch: ChainBatch, safe_point: _SafePoint) -> None:
            nonlocal measured
            batch.thermalize(charge, safe_point)
            with progress_bar(title, total, measured, "config") as bar:
                for count in batch.measure(safe_point):
                    measured += count
                    bar.set_postfix(batch.info, refresh=False)
                    bar.update(count)

        self._in_batches(own, work)

    def _in_batches(self, own: Sequence[int], work_fn: Callable[..., None]) -> None:
        """Calls `work_fn(batch, safe_point)` on these chains in batches of equal size, and saves each."""
        if not own:
            return
        out, settings = self._out, self._settings
        team = self._team._replace(devices=self._team.devices[: len(own)])
        slots = team.batch_size(len(own), resources.chains_per_device(settings, team.devices.shape[1]))
        for first in range(0, len(own), slots):
            numbers = own[first : first + slots]
            with contextlib.ExitStack() as held:
                for number in numbers if team.writes else ():  # a process can outlive the leader and its lock
                    held.enter_context(storage.exclusive(stream_of(out, number)))
                chains = [
                    MarkovChain(out, settings, each, self.quotas[each], team.writes) for each in numbers
                ]
                batch = ChainBatch(chains, settings, team, slots)
                work_fn(batch, held.enter_context(checkpoints(batch.save, team.agree)))
            del batch  # before the next fields are made

    def _own(self, numbers: Sequence[int]) -> Sequence[int]:
        return numbers[self._team.number :: self._team.teams]

    def _is_finished(self, chain: int) -> bool:
        return _measured(self._out, self._settings, chain) >= self.quotas[chain]

    def _has_reached(self, sweeps: int, chain: int) -> bool:
        return sweeps in chain_state.read_charges(stream_of(self._out, chain))
