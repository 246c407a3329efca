"""Markov chains that advance together, with their fields in one array on a team's devices."""

import functools
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import jax
import numpy as np

from lqcd_gan import gauge, io
from lqcd_gan.definitions import LINK_DTYPES
from lqcd_gan.io.runs.chain_state import ChainState
from lqcd_gan.workflows.runtime.progress import progress_bar
from lqcd_gan.workflows.runtime.teams import Team, to_host
from lqcd_gan.workflows.simulation import defaults, measurement, settling
from lqcd_gan.workflows.simulation.markov_chain import MarkovChain

# These fix the random numbers and the rounding of every stored run. Do not change them.
_KEY_USES = ("start", "hot", "cold")
_SITE_UPDATES_PER_CALL = 2 * 10**7  # a few seconds on a CPU, after which a signal is heeded

logger = logging.getLogger(__name__)


@jax.jit
def _derive_key(seed: int, chain: int, use: int, sweep: int) -> jax.Array:
    key = jax.random.key(seed)
    for label in (chain, use, sweep):
        key = jax.random.fold_in(key, label)
    return key


class ChainBatch:
    """Up to `slots` chains. One that has nothing to do, like an empty slot, makes zero sweeps."""

    def __init__(self, chains: Sequence[MarkovChain], settings: io.RunSettings, team: Team, slots: int):
        self._chains, self._settings = chains, settings
        self._charge_sweeps = {
            sweep for end in settling.verdict_sweeps(settings) for sweep in settling.window(end)
        }
        self._slots = [*chains, *[chains[0]] * (slots - len(chains))]
        for chain in chains:
            if not chain.states:
                starts = ("hot",) if chain.record else ("hot", "cold")
                chain.states = {start: self._begin(chain, start, team) for start in starts}
        self._fields = {
            start: team.stack([chain.states.get(start, chain.states["hot"]).links for chain in self._slots])
            for start in ("hot", "cold")
            if any(start in chain.states for chain in chains)
        }
        for chain in chains:
            for state in chain.states.values():
                state.links = None  # they live on the devices now

    def save(self) -> None:
        """Writes each chain's measurements and checkpoint."""
        fields = {start: to_host(links) for start, links in self._fields.items()}
        for slot, chain in enumerate(self._chains):
            chain.save({start: links[slot] for start, links in fields.items()})

    def approach(self, sweeps: int, safe_point: Callable[[], None]) -> None:
        """Thermalises up to this sweep, and judges nothing."""
        self._advance("hot", dict.fromkeys(self._chains, sweeps), safe_point)

    def thermalize(self, charge: settling.Verdict, safe_point: Callable[[], None]) -> None:
        """Brings the chains to equilibrium. One whose plaquette fails its check goes on for longer."""
        checks = [
            factor * self._settings.flags["thermalization"] for factor in defaults.THERMALIZATION_FACTORS
        ]
        checks += [charge.sweeps] * (charge.sweeps > checks[-1])
        for index, sweeps in enumerate(checks):
            unsettled = [chain for chain in self._chains if chain.record is None]
            for chain in unsettled:
                if index and sweeps > chain.states["hot"].sweep:
                    logger.info(
                        "Chain %d has not shown equilibrium; going on to sweep %d.", chain.number, sweeps
                    )
            self._advance("cold", dict.fromkeys(unsettled, defaults.cold_sweeps(sweeps)), safe_point)
            self._advance("hot", dict.fromkeys(unsettled, max(sweeps, charge.sweeps)), safe_point)
            judged, last = (
                {chain: chain.judge(sweeps, charge) for chain in unsettled},
                index == len(checks) - 1,
            )
            if ended := {chain: record for chain, (passed, record) in judged.items() if passed or last}:
                self.save()
                for chain, record in ended.items():
                    chain.end_thermalization(record)
        self._fields.pop("cold", None)
        for chain in self._chains:
            if chain.record and chain.record.problem:
                logger.warning("Chain %d: %s", chain.number, chain.record.problem)
        # Needed only where a checkpoint was lost.
        self._advance("hot", {chain: chain.first_sweep for chain in self._chains}, safe_point)

    def measure(self, safe_point: Callable[[], None]) -> Iterator[int]:
        """Measures until each chain has its quota, yielding the number of new measurements."""
        flags = self._settings.flags
        work = math.prod(self._settings.lattice) * (flags["hits"] + flags["overrelax"])
        longest_call = max(1, _SITE_UPDATES_PER_CALL // work)
        while unfinished := [chain for chain in self._chains if chain.measured < chain.quota]:
            counts = {chain: min(chain.sweeps_to_next_stop(), longest_call) for chain in unfinished}
            if any(counts.values()):
                self._sweep("hot", counts)
            else:
                values = measurement.measure_batch(self._fields["hot"], self._settings)
                for chain in unfinished:
                    chain.store(values[self._chains.index(chain)])
                del values  # which may hold the links
                yield len(unfinished)
            safe_point()

    def _begin(self, chain: MarkovChain, start: str, team: Team) -> ChainState:
        settings = self._settings
        form = settings.lattice, LINK_DTYPES[settings.precision], settings.colors, team.field_sharding
        key = _derive_key(settings.seed, chain.number, _KEY_USES.index("start"), 0)
        links = gauge.hot_start(key, *form) if start == "hot" else gauge.cold_start(*form)
        return ChainState(to_host(links), 0, [float(gauge.plaquette(links))])

    def _advance(
        self, start: str, targets: Mapping[MarkovChain, int], safe_point: Callable[[], None]
    ) -> None:
        """Takes chains from this start to their target sweeps, and records their plaquettes and charges."""
        if not targets:
            return
        end, names = max(targets.values()), f"Chain {self._chains[0].number}"
        names += f" and {len(self._chains) - 1} more" * (len(self._chains) > 1)
        rounds = max(target - chain.states[start].sweep for chain, target in targets.items())
        with progress_bar(f"{names}, {start} start", end, end - rounds, "sweep") as bar:
            for _ in range(rounds):
                behind = [chain for chain, target in targets.items() if chain.states[start].sweep < target]
                self._sweep(start, dict.fromkeys(behind, 1))
                plaquettes = to_host(jax.vmap(gauge.plaquette)(self._fields[start]))
                for chain in behind:
                    chain.states[start].plaquettes.append(float(plaquettes[self._chains.index(chain)]))
                if start == "hot":
                    self._record_charges(behind)
                bar.update()
                safe_point()

    def _record_charges(self, chains: Sequence[MarkovChain]) -> None:
        if due := [chain for chain in chains if chain.states["hot"].sweep in self._charge_sweeps]:
            charge_fn = jax.vmap(functools.partial(settling.cooled_charge, settings=self._settings))
            charges = to_host(charge_fn(self._fields["hot"]))
            for chain in due:
                state = chain.states["hot"]
                state.charges[state.sweep] = float(charges[self._chains.index(chain)])

    def _sweep(self, start: str, counts: Mapping[MarkovChain, int]) -> None:
        flags, use = self._settings.flags, _KEY_USES.index(start)

        def update(links: jax.Array, chain: jax.Array, sweep: jax.Array, count: jax.Array) -> jax.Array:
            key = _derive_key(self._settings.seed, chain, use, sweep)
            return gauge.heatbath(key, links, flags["beta"], count, flags["overrelax"], flags["hits"])

        labels = np.zeros((3, len(self._slots)), "int32")
        for chain, count in counts.items():
            labels[:, self._chains.index(chain)] = chain.number, chain.states[start].sweep, count
            chain.states[start].sweep += count
        self._fields[start] = jax.vmap(update)(self._fields[start], *labels).block_until_ready()
