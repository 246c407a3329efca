"""From ⟨Q²⟩ to the topological susceptibility χ = ⟨Q²⟩ / V."""

import math
from collections.abc import Sequence

from lqcd_gan.stats.estimate import Estimate
from lqcd_gan.stats.scale.spacing import HBAR_C_MEV_FM, Scale, with_scale


def susceptibility(q2: Estimate, lattice: Sequence[int], scale: Scale | None) -> dict[str, Estimate | None]:
    """Returns `chi` (a⁴χ) and `chi_quarter` (aχ^¼) and, given a scale, `chi_quarter_mev` and `r0_4_chi`.

    All are None if ⟨Q²⟩ is zero or has no error.
    """
    if not (q2.value > 0 and math.isfinite(q2.error)):
        return dict.fromkeys(["chi", "chi_quarter", *(["chi_quarter_mev", "r0_4_chi"] if scale else [])])
    if q2.error > q2.value / 2:  # too wide for the first-order error of a fourth root
        q2 = q2.doubted(q2.doubt or "⟨Q²⟩ is not known to 50%")
    chi = q2 / math.prod(lattice)
    estimates: dict[str, Estimate | None] = {"chi": chi, "chi_quarter": chi**0.25}
    if scale:
        inverse_spacing_mev = HBAR_C_MEV_FM / scale.spacing_fm
        estimates["chi_quarter_mev"] = with_scale(chi**0.25, inverse_spacing_mev)
        estimates["r0_4_chi"] = with_scale(chi, scale.r0**4)
    return estimates


def susceptibility_limits(q2_limit: float, lattice: Sequence[int], scale: Scale | None) -> dict[str, float]:
    """Turns an upper limit on ⟨Q²⟩ into `chi_upper_limit` and so on, at the scale's central value."""
    estimates = susceptibility(Estimate(q2_limit, 0.0), lattice, scale)
    names = ("chi", "chi_quarter_mev" if scale else "chi_quarter")
    return {f"{name}_upper_limit": limit.value for name in names if (limit := estimates[name])}
