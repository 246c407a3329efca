"""Imposing a topological sector on a generated field. Local networks do not learn that Σq is quantised."""

import numpy as np

MAX_CORRECTION = 0.09


def impose_sectors(fields: np.ndarray, distance: float) -> tuple[np.ndarray, np.ndarray]:
    """Moves the total charge of each field to the nearest multiple of `distance`, by adding a constant.

    No other change with that effect is smaller. It stops short where it would exceed `MAX_CORRECTION`.

    Args:
        fields: `[n, *lattice]`, charge densities.
        distance: The distance between the peaks of real charges.

    Returns:
        The corrected fields, and `[n]` the norm of each correction over that of its field.
    """
    flat = fields.reshape(len(fields), -1)
    charge = flat.sum(1, dtype=float)
    rms = np.maximum(np.sqrt(np.mean(flat**2, axis=1)), np.finfo(fields.dtype).tiny)
    wanted = (distance * np.rint(charge / distance) - charge) / flat.shape[1]
    shift = np.clip(wanted, -MAX_CORRECTION * rms, MAX_CORRECTION * rms).astype(fields.dtype)
    return (flat + shift[:, None]).reshape(fields.shape), abs(shift) / rms
