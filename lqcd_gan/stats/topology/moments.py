"""Moments of the topological charge along Markov chains."""

import math

import numpy as np

from lqcd_gan.stats.autocorrelation import average
from lqcd_gan.stats.estimate import Estimate, Notice, first_doubt, without_repeats
from lqcd_gan.stats.judged_timeline import JudgedTimeline
from lqcd_gan.stats.resampling import derived
from lqcd_gan.stats.results import Results
from lqcd_gan.stats.timeline import Timeline
from lqcd_gan.stats.topology.judgement import judge
from lqcd_gan.stats.topology.tunnelling import LIMIT_CONFIDENCE, few_visits, frozen_notice, upper_limit


def charge_results(charge: np.ndarray, timeline: Timeline) -> Results:
    """Estimates `q`, `q2`, `b2`, `tau_int`, `tau_int_q2` and `effective_size` from charges float[n].

    Each notice is a reason to distrust them all, and they are marked so. A frozen charge gets no errors:
    it has not shown how it fluctuates. One that seldom leaves zero gets the fact `q2_upper_limit` too.

    Args:
        charge: Q.
        timeline: From `judge`; any other is judged here, by the charge alone.
    """
    timeline = timeline if isinstance(timeline, JudgedTimeline) else judge(charge, timeline)
    # First, as it needs the most memory.
    b2 = (
        derived(b2_from_moments, np.column_stack([charge**2, (charge**2) ** 2]), timeline)
        if charge.any()
        else None
    )
    first, second = average(charge, timeline), average(charge**2, timeline)
    notices = without_repeats(filter(None, [frozen_notice(charge, timeline), *timeline.notices]))
    visits, facts = few_visits(charge, timeline), {}
    if visits:
        # A limit cannot carry a doubt, so none is given where there is another.
        facts = {} if notices else {"q2_upper_limit": upper_limit(second.mean.value, visits)}
        notices += (_rare_notice(visits),)
    estimates: dict[str, Estimate | None] = {
        "q": first.mean,
        "q2": second.mean,
        "b2": b2,
        "tau_int": first.tau_int,
        "tau_int_q2": second.tau_int,
        "effective_size": second.effective_size,
    }
    if any(notice.code == "frozen" for notice in notices):
        means = {"q": Estimate(first.mean.value, math.nan), "q2": Estimate(second.mean.value, math.nan)}
        estimates = dict.fromkeys(estimates) | means
    return Results(estimates, notices, facts).doubted(first_doubt(notices))


def b2_from_moments(moments: np.ndarray) -> np.ndarray:
    """The coefficient in E(θ) − E(0) = ½ χ θ² (1 + b2 θ² + ...), from the means of Q² and Q⁴."""
    q2, q4 = moments.T
    return -(q4 - 3 * q2**2) / (12 * q2)


def _rare_notice(visits: int) -> Notice:
    message = (
        f"The charge leaves zero only {visits} time(s), and returns quickly. With so few visits, χ may lie "
        f"several errors above its estimate; run for longer. An upper limit, at {LIMIT_CONFIDENCE:.0%} "
        "confidence, is given unless another warning puts it in doubt."
    )
    return Notice("rare", message, "few visits to Q ≠ 0")
