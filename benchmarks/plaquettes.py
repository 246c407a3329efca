"""Measures the Wilson action's mean plaquette in SU(3), as tabulated in `stats/coupling.py`.

python benchmarks/plaquettes.py [LATTICE [SWEEPS]]
"""

import sys

import jax
import numpy as np

from lqcd_gan import gauge, stats
from lqcd_gan.stats.scale.coupling import TABULATED_BETAS, wilson_plaquette

THERMALIZATION = 60


def main(lattice: str = "8x8x8x8", sweeps: str = "200") -> None:
    links = gauge.cold_start(tuple(map(int, lattice.split("x"))))
    print("beta  plaquette  minus the table")
    for index, beta in reversed(list(enumerate(TABULATED_BETAS))):
        plaquettes = []
        for key in jax.random.split(jax.random.key(index), THERMALIZATION + int(sweeps)):
            links = gauge.heatbath(key, links, beta, overrelax=2)
            plaquettes.append(float(gauge.plaquette(links)))
        mean = stats.average(
            np.array(plaquettes[THERMALIZATION:]), stats.Timeline.regular([int(sweeps)])
        ).mean
        print(f"{beta:g}  {mean}  {mean.value - wilson_plaquette(beta):+.4f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
