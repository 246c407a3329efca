"""How near fields `q[n, t, x, y, z]` lie to others, once the lattice's symmetries are allowed for."""

import itertools
import math

import numpy as np
import scipy

from lqcd_gan.stats.autocorrelation import gamma_method
from lqcd_gan.stats.estimate import Estimate

_FIELDS_SEARCHED = 50  # each costs a Fourier transform for every candidate
_SHORTLIST = 20
_LOWEST_MODES = 3

Orientation = tuple[tuple[int, ...], tuple[int, ...]]


def _orientations(shape: tuple[int, ...]) -> list[Orientation]:
    """Every order of equal axes, with every set of axes to reflect."""
    axes = range(len(shape))
    orders = [order for order in itertools.permutations(axes) if tuple(shape[k] for k in order) == shape]
    mirrors = [chosen for count in range(len(shape) + 1) for chosen in itertools.combinations(axes, count)]
    return list(itertools.product(orders, mirrors))


def _oriented(array: np.ndarray, orientation: Orientation) -> np.ndarray:
    return np.flip(array.transpose(orientation[0]), orientation[1])


def _fingerprint(field: np.ndarray) -> np.ndarray:
    """The sizes of the lowest Fourier modes, less their trend. They turn with a field, but do not move."""
    modes = [np.arange(-reach, reach + 1) for reach in np.minimum(_LOWEST_MODES, np.array(field.shape) // 2)]
    sizes = np.log(np.abs(scipy.fft.fftn(field)[np.ix_(*modes)]) + 1e-9)
    momenta = sum((k / n) ** 2 for k, n in zip(np.ix_(*modes), field.shape, strict=True))
    shell = np.unique(np.round(momenta, 9), return_inverse=True)[1].reshape(sizes.shape)
    sizes -= (np.bincount(shell.ravel(), sizes.ravel()) / np.bincount(shell.ravel()))[shell]
    return sizes / (np.linalg.norm(sizes) + 1e-9)


def _unit(fields: np.ndarray) -> list[np.ndarray]:
    return [(field / np.linalg.norm(field)).astype("f4") for field in fields]


def nearest_distance(fields: np.ndarray, others: np.ndarray | None = None) -> Estimate:
    """The mean distance from a field to the nearest of `others`, or else of its own set.

    Fields have unit norm, so a copy lies at 0 and white noise near √2. All translations and both signs of all
    candidates are tried. Rotations and reflections are tried where the Fourier modes look most alike.
    """
    searched = _unit(fields[np.unique(np.linspace(0, len(fields) - 1, _FIELDS_SEARCHED).astype(int))])
    candidates, shape = searched if others is None else _unit(others), fields.shape[1:]
    spectra = [scipy.fft.rfftn(candidate).conj() for candidate in candidates]
    prints, orientations = np.array([_fingerprint(each).ravel() for each in candidates]), _orientations(shape)

    def overlap(spectrum: np.ndarray, candidate: int) -> float:
        return float(np.abs(scipy.fft.irfftn(spectrum * spectra[candidate], shape)).max())

    def distance(index: int, field: np.ndarray) -> float:
        allowed = np.array([k for k in range(len(candidates)) if others is not None or k != index])
        fingerprint, spectrum = _fingerprint(field), scipy.fft.rfftn(field)
        likeness = (
            np.array([_oriented(fingerprint, turn).ravel() for turn in orientations]) @ prints[allowed].T
        )
        shortlist = zip(
            *np.unravel_index(np.argsort(-likeness, None)[:_SHORTLIST], likeness.shape), strict=True
        )
        turned = [
            overlap(scipy.fft.rfftn(_oriented(field, orientations[turn])), int(allowed[k]))
            for turn, k in shortlist
        ]
        return math.sqrt(max(0, 2 - 2 * max(*turned, *(overlap(spectrum, k) for k in allowed.tolist()))))

    mean = gamma_method(np.array(list(itertools.starmap(distance, enumerate(searched))))).mean
    # Within one set, two fields are often each other's nearest.
    return Estimate(mean.value, float(np.nan_to_num(mean.error)) * math.sqrt(2 if others is None else 1))
