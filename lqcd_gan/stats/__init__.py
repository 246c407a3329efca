"""From measurements to estimates with errors. NumPy and SciPy only."""

from lqcd_gan.stats.autocorrelation import Autocorrelation, average, gamma_method
from lqcd_gan.stats.equilibrium import (
    agreement,
    charge_has_settled,
    check_thermalization,
    disagreement_notice,
    drifts,
)
from lqcd_gan.stats.estimate import Estimate, Notice, first_doubt, propagated, value_with_error
from lqcd_gan.stats.generated.charge_quality import (
    SET_SIZE,
    charge_faults,
    distribution,
    independence,
    sector_probability,
)
from lqcd_gan.stats.generated.errors import generated_results, generator_notices, mean_over_rows
from lqcd_gan.stats.generated.field_quality import (
    FieldQuality,
    correlator_gap,
    field_faults,
    field_quality,
    gaussian_fields,
    shuffled_fields,
)
from lqcd_gan.stats.generated.nearest_field import nearest_distance
from lqcd_gan.stats.judged_timeline import JudgedTimeline
from lqcd_gan.stats.resampling import derived, jackknife
from lqcd_gan.stats.results import Results
from lqcd_gan.stats.scale.flow import energy_curve, flow_reference, flow_scales, topology_at_t0
from lqcd_gan.stats.scale.potential import (
    PotentialPoint,
    StaticPotential,
    improved_distance,
    static_potential,
)
from lqcd_gan.stats.scale.spacing import (
    R0_FM,
    Scale,
    box_notices,
    choose_scale,
    default_flow_time,
    necco_sommer_spacing,
    spacings_from_scales,
)
from lqcd_gan.stats.timeline import Timeline, arrange
from lqcd_gan.stats.topology.judgement import judge
from lqcd_gan.stats.topology.moments import charge_results
from lqcd_gan.stats.topology.sectors import define_charge, near_integer, peak_distance
from lqcd_gan.stats.topology.susceptibility import susceptibility, susceptibility_limits
from lqcd_gan.stats.topology.tunnelling import frozen_notice

__all__ = [
    "R0_FM",
    "SET_SIZE",
    "Autocorrelation",
    "Estimate",
    "FieldQuality",
    "JudgedTimeline",
    "Notice",
    "PotentialPoint",
    "Results",
    "Scale",
    "StaticPotential",
    "Timeline",
    "agreement",
    "arrange",
    "average",
    "box_notices",
    "charge_faults",
    "charge_has_settled",
    "charge_results",
    "check_thermalization",
    "choose_scale",
    "correlator_gap",
    "default_flow_time",
    "define_charge",
    "derived",
    "disagreement_notice",
    "distribution",
    "drifts",
    "energy_curve",
    "field_faults",
    "field_quality",
    "first_doubt",
    "flow_reference",
    "flow_scales",
    "frozen_notice",
    "gamma_method",
    "gaussian_fields",
    "generated_results",
    "generator_notices",
    "improved_distance",
    "independence",
    "jackknife",
    "judge",
    "mean_over_rows",
    "near_integer",
    "nearest_distance",
    "necco_sommer_spacing",
    "peak_distance",
    "propagated",
    "sector_probability",
    "shuffled_fields",
    "spacings_from_scales",
    "static_potential",
    "susceptibility",
    "susceptibility_limits",
    "topology_at_t0",
    "value_with_error",
]
