import jax
import numpy as np
import pytest

from lqcd_gan import gauge
from lqcd_gan.stats.scale import coupling

LARGE = (32, 32, 32, 32)


@pytest.mark.parametrize(
    ("beta", "plaquette"),
    [
        (6.0, 0.5936846),  # Boyd et al., hep-lat/9602007
        (9.0, 0.75621),  # Bonati's yang-mills
        *((beta, beta / 18 + beta**2 / 216 - 5 * beta**4 / 93312) for beta in (0.5, 1.5)),  # strong coupling
        *((beta, 1 - 2 / beta - 1.2248 / beta**2) for beta in (35, 100)),  # weak coupling
    ],
)
def test_known_plaquettes_fit(beta, plaquette):
    assert coupling.wilson_plaquette(beta) == pytest.approx(plaquette, abs=4e-4)
    assert coupling.plaquette_contradiction(beta, np.full(1000, plaquette), LARGE) is None


@pytest.mark.parametrize("beta", [2.6, 5.7, 5.98, 6.02, 6.25, 8.0])
def test_another_beta_is_found_out_and_the_true_one_named(beta):
    assert "about 6.00" in coupling.plaquette_contradiction(beta, np.array([0.5936846]), LARGE)


@pytest.mark.parametrize(
    ("lattice", "beta"), [((4, 4, 4, 4), 5.65), ((4, 4, 4, 4), 6.1), ((2, 4, 4, 4), 5.8)]
)
def test_true_fields_in_a_small_box_are_not_accused(lattice, beta):
    links, plaquettes = gauge.cold_start(lattice), []
    for key in jax.random.split(jax.random.key(0), 120):
        links = gauge.heatbath(key, links, beta, overrelax=2)
        plaquettes.append(float(gauge.plaquette(links)))
    settled = np.array(plaquettes[20:])
    assert not any(
        coupling.plaquette_contradiction(beta, part, lattice) for part in [settled, *settled[:, None]]
    )
    assert coupling.plaquette_contradiction(beta + 1.2, settled, lattice)


# Cè et al., arXiv:1506.06052, and Lüscher, arXiv:1006.4518
@pytest.mark.parametrize(("beta", "t0", "side"), [(5.96, 2.7984, 12), (6.21, 6.2191, 18), (6.42, 11.241, 48)])
def test_published_t0_fits_its_own_beta_only(beta, t0, side):
    measured = 0.1638 / t0**0.5, 10**4, (side,) * 4
    assert coupling.t0_contradiction(beta, *measured) is None
    assert coupling.t0_contradiction(beta - 0.06, *measured)
    assert coupling.t0_contradiction(beta + 0.06, *measured)


def test_t0_in_a_small_box_proves_nothing():
    assert coupling.t0_contradiction(6.0, 0.07, 1000, (8, 8, 8, 8)) is None
