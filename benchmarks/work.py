"""Counts the arithmetic and the memory traffic of a kernel, by watching the passes that it makes on a CPU.

`python -m benchmarks.work` prints the operations for each site of 24×12³.
"""

import functools
import json
from unittest import mock

import jax
import numpy as np

from benchmarks import cases
from lqcd_gan import stencil
from lqcd_gan.gauge.smoothing import smearing
from lqcd_gan.stencil.compiler.schedule import count_uses
from lqcd_gan.stencil.compiler.site import bind
from lqcd_gan.stencil.vector.lattice import BOTH, VectorLattice

COUNTED = set(cases.KERNELS) - {
    "measure_flow",
    "wilson_loops",
}  # whose passes depend on the field or its size
_THREADS_OF_OUR_OWN = 7  # a setting of its own keeps watched programs apart from timed ones in JAX's cache
_totals = np.zeros(2)


def _work_of_pass(site_fn, operands, phases):
    """(operations, bytes) for each site. A loop inside the site function counts as one round.

    Then come the operations that each further round of all its loops would add.
    """
    site, taps, buffers = bind(site_fn, operands, component_axis=1)
    outputs, result = site.trace(len(taps[0]))
    nodes = count_uses(outputs)
    operations = [
        node for node in nodes if node.op in ("add", "mul", "div", "sqrt") and node.dtype.kind == "f"
    ]
    loops = [range(node.detail[0].birth, node.birth) for node in nodes if node.op == "loop"]
    looped = [node for node in operations if any(node.birth in loop for loop in loops)]
    moved = len(taps[0]) * result.scalars
    halves = [
        (chosen, each) for chosen, colour in phases for each in ((0, 1) if colour == BOTH else (colour,))
    ]
    for chosen, colour in halves:  # as a GPU runs them
        read = {
            (id(buffers[source.buffer]), tap.component, colour is not None and sum(tap.offset) % 2, position)
            for number, position in (node.detail for node in nodes if node.op == "load")
            if (source := site.sources[number - 1]).reach != "shared"
            for tap in taps[number][chosen]
        }
        moved += len(read) / (1 if colour is None else 2)
    return np.array([len(operations) * len(taps[0]), 4 * moved]), len(looped) * len(taps[0])


def _ape_rounds(*operands):
    """How many rounds the projection of one link takes; they are the last of its loop's state."""
    ends, loop_fn = [], jax.lax.while_loop
    with mock.patch.object(jax.lax, "while_loop", lambda *loop: ends.append(loop_fn(*loop)) or ends[-1]):
        smearing._ape_link(*operands)
    return ends[0][-1].astype("float32")


def _add(work, each_round, rounds):
    _totals[:] += work + np.array([(rounds - 1) * each_round, 0])


@functools.cache
def per_site(name, time_extent):
    """The operations in one unit of a case's work, and the bytes that it must move in single precision.

    A pass must read each number that it uses once, and write its result. Changes of layout are not counted.
    """
    run = VectorLattice._run

    def watched(lattice, site_fn, operands, phases, reuse):
        rounds = (
            run(lattice, _ape_rounds, operands, phases, None).mean() if site_fn is smearing._ape_link else 1
        )
        jax.debug.callback(functools.partial(_add, *_work_of_pass(site_fn, operands, phases)), rounds)
        return run(lattice, site_fn, operands, phases, reuse)

    kernel, units = cases.KERNELS[name]
    with jax.default_device(jax.devices("cpu")[0]):
        key = jax.random.key(0)
        links = cases.thermal_field(key, (time_extent, 4, 4, 4))
        with mock.patch.object(VectorLattice, "_run", watched), stencil.using("vector", _THREADS_OF_OUR_OWN):
            _totals[:] = 0
            jax.block_until_ready(kernel(key, links))
            jax.effects_barrier()
    return tuple(_totals / units)


if __name__ == "__main__":
    print(json.dumps({name: per_site(name, 24)[0] for name in COUNTED}))
