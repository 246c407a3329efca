"""The Symanzik and Zeuthen flows, and the force of every flow in every group."""

import itertools
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.linalg

from lqcd_gan import gauge, io
from lqcd_gan.gauge.smoothing.flow import _gradient_flow
from tests.gauge import plain

SHAPE = (4, 3, 5, 2)
FLOWS = {"wilson": gauge.wilson_flow, "symanzik": gauge.symanzik_flow, "zeuthen": gauge.zeuthen_flow}


def action_force(links, rectangle_weight):
    """−∇S by `jax.grad`, for g₀² S = 2 Σ weight·Re tr(1 − loop) over plaquettes and rectangles."""

    def action(shift):
        moved, total = links + shift @ links, 0
        for mu, nu in itertools.permutations(range(4), 2):
            for weight, length in (((1 - 8 * rectangle_weight) / 2, 1), (rectangle_weight, 2)):
                loop = plain.line(moved, plain.square(mu, nu, length, 1), jnp.roll)
                total -= 2 * weight * plain.trace(loop).real.sum()
        return total

    return -plain.project(np.asarray(jax.grad(action)(jnp.zeros_like(links))).conj()) / 2


def velocity(flow, links, step=1e-8):
    return np.asarray(FLOWS[flow](links, step, 1) - links) @ plain.dagger(links) / step


@pytest.mark.parametrize("colors", [2, 3, 4, 5])
@pytest.mark.parametrize(("flow", "rectangle_weight"), [("wilson", 0), ("symanzik", -1 / 12)])
def test_force_is_the_gradient_of_the_action(x64, flow, rectangle_weight, colors):
    links = plain.random_links(1, SHAPE, colors=colors)
    np.testing.assert_allclose(velocity(flow, links), action_force(links, rectangle_weight), atol=3e-6)


@pytest.mark.parametrize("colors", [2, 3, 4])
def test_zeuthen_flow_follows_its_definition(x64, colors):
    links = plain.random_links(2, SHAPE, colors=colors)
    expected = []
    for mu, (link, force) in enumerate(zip(links, action_force(links, -1 / 12), strict=True)):
        forward = link @ np.roll(force, -1, mu) @ plain.dagger(link) - force
        second = forward - np.roll(plain.dagger(link) @ forward @ link, 1, mu)
        expected.append(force + second / 12)
    np.testing.assert_allclose(velocity("zeuthen", links), expected, atol=3e-6)


@pytest.mark.parametrize("flow", FLOWS)
def test_the_largest_step_is_stable_and_a_tenth_more_is_not(x64, flow):
    links = scipy.linalg.expm(1e-6 * plain.random_algebra(np.random.default_rng(3), (4, 4, 4, 4, 4)))

    def growth(step):
        flowed = _gradient_flow(links, step, steps=60, flow=flow)  # the public functions refuse the step
        return gauge.energy_density(flowed, "plaquette") / gauge.energy_density(links, "plaquette")

    assert growth(gauge.MAX_STEP_SIZES[flow]) < 1e-3
    assert growth(1.1 * gauge.MAX_STEP_SIZES[flow]) > 1


@pytest.mark.parametrize("flow", ["symanzik", "zeuthen"])
def test_adaptive_steps_agree_with_small_fixed_ones(x64, flow):
    links, times = plain.random_links(4, SHAPE, 2.0), [0.5, 2.0]
    expected = [gauge.energy_density(FLOWS[flow](links, time / 400, 400)) for time in times]
    np.testing.assert_allclose(gauge.measure_flow(links, times, flow=flow).energy, expected, rtol=2e-3)


def test_symanzik_flow_against_milc(reference, x64):
    rows = json.loads((reference / "peers/values.json").read_text())["A"]["symanzik_flow"]
    links = io.read_gauge(reference / "peers/A.3x3.nersc")
    history = gauge.measure_flow(links, [row["t"] for row in rows], 0.01, flow="symanzik")
    np.testing.assert_allclose(history.energy, [row["energy"] for row in rows], rtol=0, atol=1e-9)
    np.testing.assert_allclose(history.charge, [row["charge"] for row in rows], rtol=0, atol=1e-9)
