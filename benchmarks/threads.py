"""How the CPU kernels scale, as a Markdown table: `JAX_PLATFORMS=cpu python -m benchmarks.threads`."""

import functools

import jax
from tabulate import tabulate

from benchmarks import cases
from lqcd_gan import stencil
from lqcd_gan.definitions import lattice_text

SHAPES, NAMES, WARM_SECONDS = ((24, 12, 12, 12), (24, 24, 24, 24)), ("flow", "heatbath", "charge"), 0.5


def milliseconds(name, links, threads):
    kernel, units = cases.KERNELS[name]
    with stencil.using(threads=threads):
        return (
            1e3
            * cases.first_and_best(functools.partial(kernel, jax.random.key(0), links), WARM_SECONDS)[1]
            / units
        )


def main():
    most = stencil.settings().threads
    counts, rows = sorted({min(4**power, most) for power in range(5)} | {max(1, most // 2)}), []
    for shape in SHAPES:
        links = cases.thermal_field(jax.random.key(0), shape)
        rows += [
            [name, lattice_text(shape), *(milliseconds(name, links, n) for n in counts)] for name in NAMES
        ]
    print(
        tabulate(rows, ("Call", "Lattice", *(f"{n} threads, ms" for n in counts)), "github", floatfmt=".3g")
    )


if __name__ == "__main__":
    main()
