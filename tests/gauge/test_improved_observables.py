"""The improved charges, the plaquette's E and the Polyakov loop."""

import json

import numpy as np
import pytest

from lqcd_gan import gauge, io
from tests.gauge import plain

# De Forcrand, García Pérez and Stamatescu's weights at c₅ = 1/20, as fractions.
WEIGHTS = {
    "clover": {(1, 1): 1},
    "rectangle": {(1, 1): 5 / 3, (1, 2): -2 / 3},
    "5li": {(1, 1): 65 / 36, (2, 2): -11 / 45, (1, 2): -32 / 45, (1, 3): 1 / 10, (3, 3): 1 / 20},
}


@pytest.mark.parametrize(("definition", "colors"), [("rectangle", 3), ("5li", 2), ("5li", 3), ("5li", 4)])
def test_density_against_loops_multiplied_out(x64, definition, colors):
    links = plain.random_links(0, (4, 3, 5, 2), 0.3, colors)
    expected = sum(weight * plain.charge_density(links, size) for size, weight in WEIGHTS[definition].items())
    np.testing.assert_allclose(gauge.topological_charge_density(links, definition), expected, atol=1e-15)


def test_on_a_constant_abelian_field_5li_converges_two_orders_faster(x64):
    errors = {definition: [] for definition in WEIGHTS}
    for extent in (12, 16):
        links, angle = plain.abelian_field((extent,) * 4, 1, 1), 2 * np.pi / extent**2
        for definition, weights in WEIGHTS.items():
            charge = float(gauge.topological_charge(links, definition))
            exact = sum(w * 2 * np.sinc(m * n * angle / np.pi) ** 2 for (m, n), w in weights.items())
            assert charge == pytest.approx(exact, abs=1e-11)
            errors[definition].append(charge - 2)
    orders = {name: np.log(coarse / fine) / np.log(16 / 12) for name, (coarse, fine) in errors.items()}
    # A constant field has no O(a²) error for rectangles to remove. They only turn the sign of the next one.
    assert orders == pytest.approx({"clover": 4, "rectangle": 4, "5li": 8}, abs=0.1)
    assert 0 < errors["rectangle"][0] < -errors["clover"][0]


def test_on_a_wave_each_improvement_gains_two_orders(x64):
    def errors(extent, size=1e-3):
        """A_y = size·cos(kx) and A_t = size·cos(kz), so that q ∝ sin(kx) sin(kz)."""
        wave = 2 * np.pi / extent
        (_, x, _, z), angles = np.indices((1, extent, 1, extent)), np.zeros((4, 1, extent, 1, extent))
        angles[2], angles[0] = size * np.cos(wave * x), size * np.cos(wave * z)
        links = np.exp(1j * angles[..., None] * [1, -1, 0])[..., None] * np.eye(3)
        peak, place = 2 * (size * wave) ** 2 / (4 * np.pi**2), (0, extent // 4, 0, extent // 4)
        return np.array([gauge.topological_charge_density(links, name)[place] / peak - 1 for name in WEIGHTS])

    np.testing.assert_allclose(np.log(errors(16) / errors(24)) / np.log(24 / 16), [2, 4, 6], atol=0.25)


def test_5li_against_grid(reference, x64):
    rows = json.loads((reference / "peers/values.json").read_text())["B"]["wilson_flow"]
    rows = [row for row in rows if row["t"] >= 2]
    links = io.read_gauge(reference / "peers/B.3x3.nersc")
    charges = gauge.measure_flow(links, [row["t"] for row in rows], 0.01, charge="5li").charge
    np.testing.assert_allclose(charges, [row["charge_5li_with_trace"] for row in rows], rtol=0, atol=1e-4)


@pytest.mark.parametrize(("colors", "roughness"), [(2, 0.5), (3, 0.5), (4, 0.5), (3, 1e-3)])
def test_plaquette_energy_keeps_its_digits_in_single_precision(colors, roughness):
    links = plain.random_links(1, (4, 2, 6, 4), roughness, colors)
    energy = gauge.energy_density(links.astype("complex64"), "plaquette")
    assert float(energy) == pytest.approx(12 * colors * (1 - plain.plaquette(links)), rel=1e-5)
    history = gauge.measure_flow(links.astype("complex64"), [0], energy="plaquette")
    assert float(history.energy[0]) == pytest.approx(float(energy), rel=1e-6)


@pytest.mark.parametrize(("extent", "colors"), [(1, 3), (2, 3), (7, 3), (6, 2), (8, 4), (21, 3)])
def test_polyakov_loop_and_its_centre_symmetry(x64, extent, colors):
    links, centre = plain.random_links(2, (extent, 2, 3, 4), 0.2, colors), np.exp(2j * np.pi / colors)
    expected = plain.trace(plain.line(links, [(0, extent)]))[0].mean() / colors
    assert complex(gauge.polyakov_loop(plain.gauge_transformed(links, 3), 0)) == pytest.approx(
        expected, abs=1e-13
    )
    links[0, -1] *= centre
    assert complex(gauge.polyakov_loop(links, 0)) == pytest.approx(centre * expected, abs=1e-13)


@pytest.mark.parametrize(("shape", "thermal"), [((4, 4, 4, 2), 3), ((4, 2, 6, 2), 1), ((2, 2, 2, 2), 0)])
def test_polyakov_loop_goes_round_the_shortest_axis(shape, thermal):
    links = plain.random_links(4, shape)
    expected = plain.trace(plain.line(links, [(thermal, 2)])).mean() / 3
    assert complex(gauge.polyakov_loop(links.astype("complex64"))) == pytest.approx(expected, abs=1e-6)
