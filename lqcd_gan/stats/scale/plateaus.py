"""From a matrix of smeared Wilson loops at one separation to its effective potential and plateau."""

import dataclasses

import numpy as np

from lqcd_gan.stats.estimate import Estimate
from lqcd_gan.stats.resampling import from_resamples, probability_of_zero, resampled_means
from lqcd_gan.stats.timeline import Timeline

_FIRST_TIME = 2  # the projection is tuned on T = 1 → 2, so that step cannot vouch for itself
_PLATEAU_POINTS = 4
_PLATEAU_SIGNIFICANCE = 0.005
_MAX_NOISE = 0.2  # relative error of a loop beyond which its logarithm is not used
_MAX_BASIS_NOISE = 0.05


@dataclasses.dataclass(frozen=True)
class EffectivePotential:
    """V_eff(T) = ln[W(T) / W(T + 1)] of the projected loop, for T = 1, 2, ... while there is a signal.

    Attributes:
        resamples: float[1 + n, times].
        points: The same as estimates.
        start: The T at which the plateau starts; None if there is none.
    """

    resamples: np.ndarray
    points: tuple[Estimate, ...]
    start: int | None

    def window(self, delay: int = 0) -> slice:
        """The points of the plateau, if it starts `delay` steps late, or as late as the signal allows."""
        assert self.start is not None
        first = min(self.start + delay, len(self.points)) - 1
        return slice(first, first + _PLATEAU_POINTS)

    def plateau(self, delay: int = 0) -> np.ndarray:
        """V, float[1 + n]: the weighted mean over `window(delay)`."""
        window = self.window(delay)
        weights = [point.error**-2 for point in self.points[window]]
        return np.average(self.resamples[:, window], axis=1, weights=weights)


def effective_potential(loops: np.ndarray, timeline: Timeline) -> EffectivePotential:
    """Projects loops W[n, level, level, T − 1] onto the ground state and looks for a plateau.

    A plateau starts at the first T from which the points, at least two, agree within their correlated errors.
    """
    projected = _ground_state(resampled_means((loops + loops.swapaxes(1, 2)) / 2))
    noise = _naive_error(projected)
    has_signal = (projected > 0).all(axis=0) & (noise > 0) & (noise < _MAX_NOISE * projected[0])
    projected = projected[:, : np.cumprod(has_signal).sum()]
    resamples = np.log(projected[:, :-1] / projected[:, 1:])
    points = tuple(from_resamples(column, timeline) for column in resamples.T)
    for start in range(_FIRST_TIME, len(points)):
        steps = np.diff(resamples[:, start - 1 : start - 1 + _PLATEAU_POINTS])
        if probability_of_zero(steps, timeline) > _PLATEAU_SIGNIFICANCE:
            return EffectivePotential(resamples, points, start)
    return EffectivePotential(resamples, points, None)


def _naive_error(resamples: np.ndarray) -> np.ndarray:
    return np.std(resamples[1:], axis=0) * np.sqrt(len(resamples) - 2)


def _ground_state(loops: np.ndarray) -> np.ndarray:
    """Solves W(2) v = λ W(1) v on each resample of W[1 + n, level, level, T − 1]; returns vᵀ W v."""
    # Smearing levels are nearly parallel. Combinations of them that are mostly noise, or rounding, would
    # give a spurious largest λ, so they are left out.
    norms, basis = np.linalg.eigh(loops[0, :, :, 0])
    rotated = np.einsum("ia,kijt,jb->kabt", basis, loops, basis, optimize=True)
    first, second = np.einsum("kaat->tka", rotated[..., :2])
    keep = (norms > 1e-6 * norms[-1]) & (_naive_error(first) < _MAX_BASIS_NOISE * norms)
    keep &= _naive_error(second) * norms[-1] < _MAX_BASIS_NOISE * norms * second[0, -1]
    if not keep[-1]:
        return rotated[:, -1, -1]
    rotated = rotated[:, keep][:, :, keep]
    norms, basis = np.linalg.eigh(rotated[..., 0])
    whitening = basis / np.sqrt(np.abs(norms))[:, None, :]
    transfer = whitening.swapaxes(1, 2) @ rotated[..., 1] @ whitening
    vectors = np.einsum("kab,kb->ka", whitening, np.linalg.eigh(transfer)[1][..., -1])
    return np.einsum("ka,kabt,kb->kt", vectors, rotated, vectors)
