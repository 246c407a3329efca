"""Whether SU(3) fields can come from the Wilson action at a given β, judged by their plaquette and t0."""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from lqcd_gan.stats.scale.spacing import MIN_BOX_FM, necco_sommer_spacing

# The mean plaquette by β, measured on 12⁴ with benchmarks/plaquettes.py.
_PLAQUETTES = {
    1.0: 0.0601, 2.0: 0.1288, 3.0: 0.2052, 4.0: 0.2905, 4.5: 0.3399, 5.0: 0.4005, 5.2: 0.4317, 5.4: 0.4716,
    5.5: 0.4964, 5.6: 0.5243, 5.7: 0.5496, 5.8: 0.5676, 5.9: 0.5819, 6.0: 0.5936, 6.2: 0.6137, 6.4: 0.6307,
    6.6: 0.6457, 7.0: 0.6715, 7.5: 0.6984, 8.0: 0.7206, 9.0: 0.7562, 12.0: 0.8225, 20.0: 0.8965, 50.0: 0.9595,
}  # fmt: skip
TABULATED_BETAS = tuple(_PLAQUETTES)
_TABLE_ACCURACY = 8e-4
_SMALL_BOX_RISE = 5.0  # a shortest side of L sites raises the plaquette by less than this over L⁴
_STANDARD_ERRORS = 4
_CORRELATED_FIELDS = 10  # so many successive fields are counted as one
# Lattice artefacts and a box of 1 fm move the spacing from t0 by up to this much.
_T0_SPACING_ACCURACY = 0.05
_OTHER_T0_ARTEFACTS = 7.0  # times a² in fm²: at β = 5.7 the plaquette's E moves the spacing by 19%
_T0_SPACING_SCATTER = 0.1  # of one field, relative, times the square root of its volume in fm⁴


def wilson_plaquette(beta: float) -> float:
    """The mean plaquette of the SU(3) Wilson action in a large box."""
    return _plaquette_curve(beta)[0]


def plaquette_contradiction(beta: float, plaquettes: np.ndarray, lattice: Sequence[int]) -> str | None:
    """Says why SU(3) fields cannot come from the Wilson action at `beta`, if their plaquette shows it.

    Args:
        beta: The coupling that is claimed.
        plaquettes: float[n], the mean Re tr U_μν / 3 of each unsmoothed field. One field is enough.
        lattice: The extents.

    Returns:
        One sentence, or None if the plaquette fits.
    """
    (expected, slope), mean = _plaquette_curve(beta), float(np.mean(plaquettes))
    # In equilibrium the plaquette's variance is its slope in β over the number of plaquettes.
    scatter = math.sqrt(slope / (6 * math.prod(lattice)))
    slack = _TABLE_ACCURACY + _STANDARD_ERRORS * scatter / math.sqrt(_independent(len(plaquettes)))
    if -slack <= mean - expected <= slack + _SMALL_BOX_RISE / min(lattice) ** 4:
        return None
    fitting = scipy.interpolate.pchip_interpolate(list(_PLAQUETTES.values()), TABULATED_BETAS, mean)
    in_table = min(_PLAQUETTES.values()) <= mean <= max(_PLAQUETTES.values())
    return (
        f"The plaquette is {mean:.4f}, but the Wilson action at β = {beta:g} has {expected:.4f}, so the "
        f"fields come from another action or another β{f' (about {fitting:.2f})' * in_table}."
    )


def t0_contradiction(
    beta: float, spacing_fm: float, fields: int, lattice: Sequence[int], usual: bool = True
) -> str | None:
    """As `plaquette_contradiction`, from the spacing that t0 gives.

    It catches an improved action whose plaquette happens to fit. A box under 1 fm shifts t0, and is not
    checked.

    Args:
        beta: The coupling that is claimed. One outside Necco and Sommer's range is not checked.
        spacing_fm: From t0.
        fields: How many were measured.
        lattice: The extents.
        usual: Whether t0 is from the Wilson flow and the clover's E.
    """
    expected = necco_sommer_spacing(beta)
    if expected is None or min(lattice) * spacing_fm < MIN_BOX_FM:
        return None
    scatter = _T0_SPACING_SCATTER / math.sqrt(math.prod(lattice) * spacing_fm**4 * _independent(fields))
    artefacts = 0 if usual else _OTHER_T0_ARTEFACTS * expected.value**2
    if (
        abs(math.log(spacing_fm / expected.value))
        <= _T0_SPACING_ACCURACY + artefacts + _STANDARD_ERRORS * scatter
    ):
        return None
    return (
        f"t0 gives a spacing of {spacing_fm:.4f} fm, but the Wilson action at β = {beta:g} has "
        f"{expected.value:.4f} fm, so the fields come from another action or another β."
    )


def _independent(fields: int) -> float:
    return max(1.0, fields / _CORRELATED_FIELDS)


def _plaquette_curve(beta: float) -> tuple[float, float]:
    """The plaquette and its slope. In β/(β + 6) it runs smoothly from 0 at β = 0 to 1 at β = ∞."""
    betas = np.array(TABULATED_BETAS)
    curve = scipy.interpolate.CubicSpline([0, *(betas / (betas + 6)), 1], [0, *_PLAQUETTES.values(), 1])
    place = beta / (beta + 6)
    return float(curve(place)), float(curve(place, 1)) * 6 / (beta + 6) ** 2
