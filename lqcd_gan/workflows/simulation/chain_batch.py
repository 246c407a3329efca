"""Markov chains that advance together, with their fields in one array on a team's devices."""

import functools
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from lqcd_gan import gauge
from lqcd_gan.io.runs.chain_state import CHAIN, COMPANION, ChainState
from lqcd_gan.settings import Settings
from lqcd_gan.workflows.runtime.progress import progress_bar
from lqcd_gan.workflows.runtime.teams import Team, to_host
from lqcd_gan.workflows.simulation import defaults, measurement, settling, starts
from lqcd_gan.workflows.simulation.markov_chain import MarkovChain
from lqcd_gan.workflows.simulation.samplers import sampler_of

# This fixes the random numbers of every stored run. Do not change it.
_SITE_UPDATES_PER_CALL = 2 * 10**7  # a few seconds on a CPU, after which a signal is heeded

logger = logging.getLogger(__name__)


@jax.jit
def _derive_key(seed: int, chain: int, use: int, sweep: int) -> jax.Array:
    key = jax.random.key(seed)
    for label in (chain, use, sweep):
        key = jax.random.fold_in(key, label)
    return key


class ChainBatch:
    """Up to `slots` chains. One that has nothing to do, like an empty slot, makes zero sweeps.

    While a chain thermalises it has a companion, which starts from the other side of equilibrium.

    Attributes:
        info: What the sampler told of its last step, averaged over the chains.
    """

    def __init__(self, chains: Sequence[MarkovChain], settings: Settings, team: Team, slots: int):
        self._chains, self._settings, self.info = chains, settings, dict[str, float]()
        self._charge_sweeps = {
            sweep
            for group in settling.judged_together(settings)
            for end in settling.verdict_sweeps(settings, len(group))
            for sweep in settling.window(end)
        }
        self._slots = [*chains, *[chains[0]] * (slots - len(chains))]
        for chain in chains:
            if not chain.states:
                roles = (CHAIN,) if chain.record else (CHAIN, COMPANION)
                chain.states = {role: self._begin(chain, role, team) for role in roles}
        self._fields = {
            role: team.stack([chain.states.get(role, chain.states[CHAIN]).links for chain in self._slots])
            for role in (CHAIN, COMPANION)
            if any(role in chain.states for chain in chains)
        }
        for chain in chains:
            for state in chain.states.values():
                state.links = None  # they live on the devices now

    def save(self) -> None:
        """Writes each chain's measurements and checkpoint."""
        fields = {role: to_host(links) for role, links in self._fields.items()}
        for slot, chain in enumerate(self._chains):
            chain.save({role: links[slot] for role, links in fields.items()})

    def approach(self, sweeps: int, safe_point: Callable[[], None]) -> None:
        """Thermalises up to this sweep, and judges nothing."""
        self._advance(CHAIN, dict.fromkeys(self._chains, sweeps), safe_point)

    def thermalize(self, charge: settling.Verdict, safe_point: Callable[[], None]) -> None:
        """Brings the chains to equilibrium. One whose plaquette fails its check goes on for longer."""
        checks = [factor * self._settings.least_thermalization for factor in defaults.THERMALIZATION_FACTORS]
        checks += [charge.sweeps] * (charge.sweeps > checks[-1])
        for index, sweeps in enumerate(checks):
            unsettled = [chain for chain in self._chains if chain.record is None]
            for chain in unsettled:
                if index and sweeps > chain.states[CHAIN].sweep:
                    logger.info(
                        "Chain %d has not shown equilibrium; going on to sweep %d.", chain.number, sweeps
                    )
            self._advance(
                COMPANION,
                dict.fromkeys(unsettled, defaults.companion_sweeps(sweeps, self._settings.start)),
                safe_point,
            )
            self._advance(CHAIN, dict.fromkeys(unsettled, max(sweeps, charge.sweeps)), safe_point)
            judged, last = (
                {chain: chain.judge(sweeps, charge) for chain in unsettled},
                index == len(checks) - 1,
            )
            if ended := {chain: record for chain, (passed, record) in judged.items() if passed or last}:
                self.save()
                for chain, record in ended.items():
                    chain.end_thermalization(record)
        self._fields.pop(COMPANION, None)
        for chain in self._chains:
            if chain.record and chain.record.problem:
                logger.warning("Chain %d: %s", chain.number, chain.record.problem)
        # Needed only where a checkpoint was lost.
        self._advance(CHAIN, {chain: chain.first_sweep for chain in self._chains}, safe_point)

    def measure(self, safe_point: Callable[[], None]) -> Iterator[int]:
        """Measures until each chain has its quota, yielding the number of new measurements."""
        work = math.prod(self._settings.lattice) * (self._settings.hits + self._settings.overrelax)
        longest_call = max(1, _SITE_UPDATES_PER_CALL // work)
        while unfinished := [chain for chain in self._chains if chain.measured < chain.quota]:
            counts = {chain: min(chain.sweeps_to_next_stop(), longest_call) for chain in unfinished}
            if any(counts.values()):
                self._sweep(CHAIN, counts)
            else:
                values = measurement.measure_batch(self._fields[CHAIN], self._settings)
                for chain in unfinished:
                    chain.store(values[self._chains.index(chain)])
                del values  # which may hold the links
                yield len(unfinished)
            safe_point()

    def _begin(self, chain: MarkovChain, role: str, team: Team) -> ChainState:
        key = _derive_key(self._settings.seed, chain.number, starts.key_label("start", self._settings), 0)
        links = starts.first_links(key, role == COMPANION, chain.out, self._settings, team)
        return ChainState(to_host(links), 0, [float(gauge.plaquette(links))])

    def _advance(self, role: str, targets: Mapping[MarkovChain, int], safe_point: Callable[[], None]) -> None:
        """Takes chains in this role to their target sweeps, and records their plaquettes and charges."""
        if not targets:
            return
        end, names = max(targets.values()), f"Chain {self._chains[0].number}"
        names += f" and {len(self._chains) - 1} more" * (len(self._chains) > 1)
        rounds = max(target - chain.states[role].sweep for chain, target in targets.items())
        with progress_bar(names + ", companion" * (role == COMPANION), end, end - rounds, "sweep") as bar:
            for _ in range(rounds):
                behind = [chain for chain, target in targets.items() if chain.states[role].sweep < target]
                self._sweep(role, dict.fromkeys(behind, 1))
                plaquettes = to_host(jax.vmap(gauge.plaquette)(self._fields[role]))
                for chain in behind:
                    chain.states[role].plaquettes.append(float(plaquettes[self._chains.index(chain)]))
                if role == CHAIN:
                    self._record_charges(behind)
                bar.update()
                safe_point()

    def _record_charges(self, chains: Sequence[MarkovChain]) -> None:
        if due := [chain for chain in chains if chain.states[CHAIN].sweep in self._charge_sweeps]:
            charge_fn = jax.vmap(functools.partial(settling.cooled_charge, settings=self._settings))
            charges = to_host(charge_fn(self._fields[CHAIN]))
            for chain in due:
                state = chain.states[CHAIN]
                state.charges[state.sweep] = float(charges[self._chains.index(chain)])

    def _sweep(self, role: str, counts: Mapping[MarkovChain, int]) -> None:
        settings, step_fn = self._settings, sampler_of(self._settings).step

        def update(links: jax.Array, chain: jax.Array, sweep: jax.Array, count: jax.Array) -> Any:
            key = _derive_key(settings.seed, chain, starts.key_label(role, settings), sweep)
            return step_fn(key, links, count, settings)

        labels = np.zeros((3, len(self._slots)), "int32")
        for chain, count in counts.items():
            labels[:, self._chains.index(chain)] = chain.number, chain.states[role].sweep, count
            chain.states[role].sweep += count
        self._fields[role], info = jax.block_until_ready(jax.vmap(update)(self._fields[role], *labels))
        self.info = {name: float(to_host(values)[labels[2] > 0].mean()) for name, values in info.items()}
