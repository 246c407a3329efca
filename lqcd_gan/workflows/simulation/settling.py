"""When the charge of a run's chains has forgotten their starts.

One short chain cannot tell, so all chains are judged together, at sweeps that the run's flags fix. The
verdict therefore does not depend on how they are spread over devices, nor on when the run was interrupted.
"""

import itertools
from typing import NamedTuple

import jax
import numpy as np

from lqcd_gan import gauge, stats
from lqcd_gan.settings import Settings
from lqcd_gan.workflows.simulation import defaults

_INTERVALS = 8  # between the charges that one verdict rests on
# The mean autocorrelation of Q over all pairs in a window, where thermalisation spans 11 and 4 decay times.
# Chains stop only if they are clearly done, and are flagged only if they are clearly not.
_MEMORY_TO_STOP, _MEMORY_TO_FLAG = 0.2, 0.5
_NOISE_OF_ONE_CHAIN = 0.2  # in that mean


class Verdict(NamedTuple):
    """The sweeps that every chain must make before it is measured, and the problem if that is too few."""

    sweeps: int = 0
    problem: str = ""


def judged_together(settings: Settings) -> list[range]:
    """The chains that the run began with, and each group that was added to it."""
    return list(itertools.starmap(range, itertools.pairwise((0, *settings.earlier_chains, settings.chains))))


def verdict_sweeps(settings: Settings, chains: int) -> list[int]:
    """--thermalization and its doublings up to --settling_limit; none for a run without that limit.

    More `chains` are judged at fewer of them.
    """
    limit, doublings = settings.settling_limit, (settings.least_thermalization * 2**k for k in range(32))
    possible = [sweeps for sweeps in doublings if limit and sweeps >= 2 * _INTERVALS]
    allowed = [sweeps for sweeps in possible if sweeps <= limit] or possible[:1]
    earliest = defaults.earliest_verdict(settings.su3_beta, chains)
    return [sweeps for sweeps in allowed if sweeps >= earliest] or allowed[-1:]


def window(sweeps: int) -> list[int]:
    """The sweeps whose charges are judged after so many: evenly over the second half."""
    return [sweeps * step // (2 * _INTERVALS) for step in range(_INTERVALS, 2 * _INTERVALS + 1)]


def cooled_charge(links: jax.Array, settings: Settings) -> jax.Array:
    """A cheap charge. It ignores what the run measures, so that those flags leave the fields alone."""
    sweeps = defaults.cooling_sweeps(settings.su3_beta)
    return gauge.topological_charge(gauge.cool(links, sweeps))


def judge(charges: np.ndarray, sweeps: int, is_last: bool) -> Verdict:
    """Judges the charges float[chain, time] of the `window` that ends at `sweeps`, which may be the limit.

    To find no drift is not enough, since frozen chains show none: the charge must be seen to decorrelate. A
    charge that stays at zero in every chain passes, as it must in a small or hot box.
    """
    sectors = np.rint(charges)
    squares = np.sum(sectors**2)
    overlaps = (np.sum(sectors.sum(axis=1) ** 2) - squares) / _INTERVALS
    allowed = (_MEMORY_TO_FLAG if is_last else _MEMORY_TO_STOP) + _NOISE_OF_ONE_CHAIN / np.sqrt(len(sectors))
    forgets = overlaps <= allowed * squares
    if forgets and stats.charge_has_settled(list(sectors)):
        return Verdict(sweeps)
    problem = (
        f"The charge has not forgotten its start after {sweeps} sweeps; raise --settling_limit, or use a "
        "coarser lattice."
    )
    return Verdict(sweeps, problem)
