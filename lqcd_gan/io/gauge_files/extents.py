"""Finds the extents of a file that does not state them.

The links are stored x fastest, so the extents only decide which sites are neighbours. A plaquette of
links that are not neighbours is not gauge invariant, and averages to zero.
"""

import itertools
import math

import numpy as np

from lqcd_gan.definitions import lattice_text
from lqcd_gan.errors import InputError
from lqcd_gan.io.gauge_files.header import time_first

_SAMPLED_SITES = 1024
_STANDARD_ERRORS = 6
_ROUNDING = 1e-5


def require_true_extents(links: np.ndarray) -> None:
    """Refuses `links[mu, t, x, y, z, a, b]` if other extents of the same volume fit them clearly better."""
    nt, *space = links.shape[1:5]
    volume = nt * math.prod(space)
    sites = np.random.default_rng(0).choice(volume, min(volume, _SAMPLED_SITES), replace=False)
    found = _best_extents(links, sites)
    planes = list(itertools.combinations(range(4), 2))
    best, given = (_plaquettes(links, sites, extents, planes) for extents in (found, [*space, nt]))
    gain = best - given
    if gain.mean() > _ROUNDING + _STANDARD_ERRORS * gain.std() / math.sqrt(len(sites)):
        raise InputError(
            f"its links do not fit the lattice {lattice_text(links.shape[1:5])}, where their plaquette is "
            f"{given.mean():.2f} and not {best.mean():.2f}; give --lattice={lattice_text(time_first(found))}"
        )


def _best_extents(links: np.ndarray, sites: np.ndarray) -> list[int]:
    """The extents (x, y, z, t). Each decides the neighbours along the next axis, so we go in turn."""
    found: list[int] = []
    rest = math.prod(links.shape[1:5])
    for axis in range(3):
        planes = [(earlier, axis + 1) for earlier in range(axis + 1)]
        trials = np.arange(2, rest // 2 + 1)
        means = {
            extent: _plaquettes(links, sites, [*found, extent, rest // extent], planes).mean()
            for extent in trials[rest % trials == 0].tolist()
        }
        found.append(max(means, key=means.__getitem__, default=1))
        rest //= found[-1]
    return [*found, rest]


def _plaquettes(
    links: np.ndarray, sites: np.ndarray, extents: list[int], planes: list[tuple[int, int]]
) -> np.ndarray:
    """The mean over `planes` at each of `sites`. Sites, axes and extents are in the file's order."""
    nt, *space = links.shape[1:5]

    def link(axis: int, at: np.ndarray) -> np.ndarray:
        x, y, z, t = np.unravel_index(at, (*space, nt), order="F")
        return links[(axis + 1) % 4, t, x, y, z]

    def ahead(axis: int) -> np.ndarray:
        place = list(np.unravel_index(sites, extents, order="F"))
        place[axis] = place[axis] + 1
        return np.ravel_multi_index(place, extents, mode="wrap", order="F")

    traces = [
        ((link(mu, sites) @ link(nu, ahead(mu))) * (link(nu, sites) @ link(mu, ahead(nu))).conj()).sum((1, 2))
        for mu, nu in planes
    ]
    return np.mean(traces, axis=0).real / links.shape[-1]
