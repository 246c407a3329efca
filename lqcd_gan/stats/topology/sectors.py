"""Topological sectors: how measured charges sit around the integers."""

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.stats.estimate import Notice

NEAR_INTEGER = 0.2
CHARGE_DEFINITIONS = ("raw", "rounded", "rescaled")
_USUAL_SPACINGS = np.arange(700, 1101) / 1000
_ROUGH_SPACINGS = np.arange(40, 111) / 100
_BIN, _LARGEST_PEAK = 0.01, 100
_CLEAR_PEAKS = 0.5  # the mean of cos(2πQ/Z): 1 for sharp peaks, 0 for none


def clear_peak_distance(charge: np.ndarray) -> float | None:
    """The distance between the peaks of charges float[n], roughly; None if they show no clear peaks."""
    counts = np.bincount(np.rint(np.minimum(np.abs(charge), _LARGEST_PEAK) / _BIN).astype(int))
    bins = np.flatnonzero(counts)
    sectors = bins * _BIN / _ROUGH_SPACINGS[:, None]
    # The peak at zero fits any distance. Its tail counts against a distance, so noise cannot mimic peaks.
    weights = counts[bins] * (sectors > 1 / 4)
    scores = np.sum(weights * np.cos(2 * np.pi * sectors), axis=1)
    # Half the distance fits sharp peaks as well, so the larger of two near-equal fits wins.
    best = np.argmax(scores * _ROUGH_SPACINGS**0.1)
    return float(_ROUGH_SPACINGS[best]) if scores[best] > _CLEAR_PEAKS * weights[best].sum() else None


def peak_distance(charge: np.ndarray) -> float:
    """Z, the distance between the peaks of real charges float[n], by least squares on Q/Z − round(Q/Z).

    Lattice artefacts put it a little below 1. It is 1 if no charge lies outside the sector Q = 0.
    """
    rough = clear_peak_distance(charge) or 1.0
    # The usual range must not hold half of a Z, so it moves down only for peaks that clearly lie below it.
    unit = rough if rough < _USUAL_SPACINGS[0] else 1.0
    sizes, counts = np.unique(np.round(np.abs(charge), 3), return_counts=True)
    # The sector Q = 0 says nothing about Z, and would only pull it up.
    sizes, counts = sizes[sizes > unit / 2], counts[sizes > unit / 2]
    if not sizes.size:
        return 1.0
    candidates = np.round(unit * _USUAL_SPACINGS, 3)
    misfits = [counts @ (sizes / z - np.rint(sizes / z)) ** 2 for z in candidates]
    return float(candidates[np.argmin(misfits)])


def no_peaks_notice(charge: np.ndarray) -> Notice | None:
    """Says if charges float[n] lack the peaks that a Z could be fitted to."""
    if np.abs(charge).max() < 0.5 or clear_peak_distance(charge):
        return None
    message = (
        "The charges show no clear peaks, so the fitted Z, and with it round(Q/Z), is arbitrary. Use "
        "--charge=raw, or flow for longer."
    )
    return Notice("no_peaks", message, "no clear peaks")


def near_integer(charge: np.ndarray, distance: float) -> np.ndarray:
    """bool[n]: whether |Q/Z − round(Q/Z)| < 0.2, for Z = `distance`."""
    return np.abs(charge / distance - np.rint(charge / distance)) < NEAR_INTEGER


def define_charge(charge: np.ndarray, definition: str, time: int = -1) -> tuple[np.ndarray, str]:
    """Applies one of `CHARGE_DEFINITIONS` to charges float[n, flow time], and describes it.

    Z is fitted at the flow time of index `time`.
    """
    if definition == "raw":
        return charge, "raw"
    if definition == "rounded":
        return np.rint(charge), "rounded to the nearest integer"
    if definition == "rescaled":
        distance = peak_distance(charge[:, time])
        description = f"Q/Z rounded to the nearest integer, with fitted Z = {distance:.3f}"
        return np.rint(charge / distance), description
    raise InputError(f"--charge={definition} is unknown; choose from {', '.join(CHARGE_DEFINITIONS)}")
