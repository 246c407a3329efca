"""The lattice spacing in physical units, and what it says about a box."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.stats.estimate import Estimate, Notice, from_parts

HBAR_C_MEV_FM = 197.327
R0_FM = 0.49  # a convention, as in Gao, Ying and Zhang; it carries no error
# SU(3) gauge theory in the continuum, for the same r0 (Sommer, arXiv:1401.3270).
_SQRT_T0_FM = Estimate(0.1638, 0.0010)
_W0_FM = Estimate(0.1670, 0.0010)
FLOW_TIME = 6.0  # the paper's, at β = 6.0
NECCO_SOMMER_RANGE = (5.7, 6.92)
MIN_BOX_FM = 1.0
_CRITICAL_TEMPERATURE_R0 = 0.75  # T_c r0 of SU(3) gauge theory


@dataclasses.dataclass(frozen=True)
class Scale:
    """A lattice spacing in fm and where it came from."""

    spacing_fm: Estimate
    source: str

    @property
    def r0(self) -> Estimate:
        """r0/a, for r0 = `R0_FM`."""
        return R0_FM / self.spacing_fm


def necco_sommer_spacing(beta: float) -> Estimate | None:
    """The spacing in fm of the SU(3) Wilson action (hep-lat/0108008, eq. 2.6); None outside its range of β.

    The error is the formula's accuracy, which goes from 0.5% to 1% over the range.
    """
    if not NECCO_SOMMER_RANGE[0] <= beta <= NECCO_SOMMER_RANGE[1]:
        return None
    x = beta - 6
    spacing = R0_FM * math.exp(-1.6804 - 1.7331 * x + 0.7849 * x**2 - 0.4428 * x**3)
    return Estimate(spacing, spacing * float(np.interp(beta, NECCO_SOMMER_RANGE, (0.005, 0.01))))


def choose_scale(beta: float | None, spacing_fm: float | None = None, error_fm: float = 0.0) -> Scale | None:
    """The spacing given, with its error; else Necco and Sommer's at `beta`; else None."""
    if spacing_fm is not None:
        if not 1e-6 < spacing_fm < 1e3:
            raise InputError(f"--spacing_fm={spacing_fm} is not a length in fm; give one such as 0.093")
        if not 0 <= error_fm < spacing_fm:
            raise InputError(f"--spacing_error_fm={error_fm} must lie between 0 and the spacing")
        return Scale(Estimate(spacing_fm, error_fm), "--spacing_fm")
    spacing = None if beta is None else necco_sommer_spacing(beta)
    return None if spacing is None else Scale(spacing, "Necco-Sommer")


def with_scale(quantity: Estimate, factor: Estimate) -> Estimate:
    """Multiplies by a conversion factor, and keeps that factor's error apart as the part `scale`."""
    exact, scale = quantity * factor.value, factor * quantity.value
    product = from_parts(
        exact.value, exact.doubt, **(dict(exact.parts) or {"statistical": exact.error}), scale=scale.error
    )
    return dataclasses.replace(product, sources=exact.sources + scale.sources)


def spacings_from_scales(scales: Mapping[str, Estimate | None]) -> dict[str, Estimate | None]:
    """Turns SU(3) values of `r0`, `t0` and `w0`, in lattice units, into `spacing_fm_from_r0` and so on."""
    lengths = {"r0": (Estimate(R0_FM, 0.0), -1.0), "t0": (_SQRT_T0_FM, -0.5), "w0": (_W0_FM, -1.0)}
    spacings = {}
    for name, (length_fm, exponent) in lengths.items():
        if name in scales:
            scale = scales[name]
            spacings[f"spacing_fm_from_{name}"] = scale and with_scale(scale**exponent, length_fm)
    return spacings


def default_flow_time(beta: float | None, spacing_fm: float | None = None) -> float | None:
    """t/a² at the physical flow time that is t/a² = 6 at β = 6.0; None if the scale is unknown."""
    scale, reference = choose_scale(beta, spacing_fm), necco_sommer_spacing(6.0)
    assert reference is not None
    return None if scale is None else round(FLOW_TIME * (reference.value / scale.spacing_fm.value) ** 2, 3)


def box_notices(lattice: Sequence[int], scale: Scale) -> list[Notice]:
    """Says if a box is too small, or too hot, to have the susceptibility of the vacuum."""
    shortest = min(lattice) * scale.spacing_fm.value
    critical = R0_FM / _CRITICAL_TEMPERATURE_R0
    notices = []
    if shortest < MIN_BOX_FM:
        message = (
            f"The shortest side of the box is {shortest:.3f} fm. A box under {MIN_BOX_FM:g} fm suppresses "
            "χ and shifts the scales; use a larger lattice or a smaller β."
        )
        notices.append(Notice("small_box", message))
    if shortest < critical:
        message = (
            f"A side under {critical:.2f} fm deconfines the field: this one stands for a temperature of "
            f"{HBAR_C_MEV_FM / shortest:.0f} MeV, where χ is strongly suppressed."
        )
        notices.append(Notice("deconfined", message))
    return notices
