"""Tells the measurements that a model was trained on from those that it has not seen."""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from lqcd_gan import stats

_RUN_LENGTH, _LEAST_CHANGES = 20, 8
_PRINTING_ERROR = 0.006  # of a table with two decimals


def seen_in_training(charge: np.ndarray, timeline: stats.Timeline, training: np.ndarray) -> np.ndarray:
    """bool[n]: which of float[n] charges along `timeline` are among the `training` ones.

    Usually they are the first of each chain. Otherwise they are recognised by value, as they may have been
    copied into another table. Rounded values recur by chance, so whole runs of them must match.
    """
    seen = timeline.earliest(len(training))
    if len(charge) >= len(training) and np.abs(charge[seen] - training).max() < _PRINTING_ERROR:
        return seen
    distinct = len(np.unique(training)) > 0.99 * len(training)
    seen = np.isin(charge.astype("f4"), training.astype("f4")) & distinct
    if len(charge) >= _RUN_LENGTH:
        known = sliding_window_view(training, _RUN_LENGTH)
        telling = (np.abs(np.diff(known)) > 2 * _PRINTING_ERROR).sum(1) >= _LEAST_CHANGES
        distances, _ = scipy.spatial.KDTree(known[telling]).query(
            sliding_window_view(charge, _RUN_LENGTH), p=np.inf, distance_upper_bound=_PRINTING_ERROR
        )
        seen |= np.convolve(np.isfinite(distances), np.ones(_RUN_LENGTH)) > 0
    return seen
