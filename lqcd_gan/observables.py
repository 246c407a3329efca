"""What a run can keep of each field, beside the plaquette and the histories of E and Q: one row for each.

This module loads no JAX, so that every layer can read it. A row's kernel is handed the package `gauge`.
"""

import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from lqcd_gan.settings import Settings


class Observable(NamedTuple):
    """A quantity that `--save` can name.

    A single number is averaged by `analyze`, as its modulus if complex. It also counts in the search for slow
    modes, and gets a column in a run's table.

    Attributes:
        label: What people read.
        kernel_fn: Takes `gauge`, the unflowed links, their `FlowHistory` and the settings. It must be pure.
        shape_fn: Gives the shape for one field.
        meaning_fn: Gives the settings that its values depend on. Runs can be joined where these are equal.
        is_complex: Whether its numbers are.
        cost: In heatbath sweeps, for the forecast of a study.
        always: Whether it is kept without being asked for.
    """

    label: str
    kernel_fn: Callable[[Any, Any, Any, Settings], Any]
    shape_fn: Callable[[Settings], tuple[int, ...]] = lambda _: ()
    meaning_fn: Callable[[Settings], Hashable] = lambda _: None
    is_complex: bool = False
    cost: float = 0.0
    always: bool = False

    def size(self, settings: Settings) -> int:
        """The bytes for one field."""
        return math.prod(self.shape_fn(settings)) * settings.link_dtype.itemsize // (2 - self.is_complex)


OBSERVABLES = {
    "densities": Observable(
        "Charge density",
        lambda gauge, links, history, run: history.density,
        lambda run: run.lattice,
        lambda run: round(run.flow_times[-1], 6),
    ),
    "loops": Observable(
        "Wilson loops",
        lambda gauge, links, history, run: gauge.wilson_loops(
            links, run.loop_separations, run.loop_max_time, run.smearing_levels
        ),
        lambda run: (*[len(run.smearing_levels)] * 2, len(run.loop_separations), run.loop_max_time),
        lambda run: (run.smearing_levels, run.loop_separations, run.loop_max_time),
        cost=250,
    ),
    "links": Observable(
        "Links", lambda gauge, links, history, run: links, lambda run: run.link_shape, is_complex=True
    ),
    # Often the slowest mode of an ensemble.
    "polyakov": Observable(
        "Polyakov loop",
        lambda gauge, links, history, run: gauge.polyakov_loop(links, run.polyakov_axis),
        meaning_fn=lambda run: run.polyakov_axis,
        is_complex=True,
        cost=0.25,
        always=True,
    ),
}


def single_numbers(settings: Settings) -> list[str]:
    """Those of a run's observables that are one number for each field."""
    return [name for name in settings.saved if not OBSERVABLES[name].shape_fn(settings)]
