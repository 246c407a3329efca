"""A LIME file without metadata, whose extents the user has to give."""

import itertools

import numpy as np
import pytest
import scipy.linalg

from lqcd_gan import io
from lqcd_gan.errors import InputError
from tests.io import fields

SHAPE = (6, 4, 2, 8)


def bare_file(path, links):
    path.write_bytes(fields.lime_bytes(("ildg-binary-data", fields.archive_bytes(links, ">c16"))))
    return path


def rough_field(roughness, colors):
    """Noise around unit links, in a random gauge."""
    real, imaginary = np.random.default_rng(0).normal(size=(2, 4, *SHAPE, colors, colors))
    noise = real + 1j * imaginary
    noise -= noise.conj().swapaxes(-1, -2)
    noise -= np.trace(noise, axis1=-2, axis2=-1)[..., None, None] * np.eye(colors) / colors
    links, rotation = scipy.linalg.expm(roughness * noise), fields.random_links(1, SHAPE, colors)[0]
    return np.array([rotation @ links[mu] @ np.roll(rotation, -1, mu).conj().mT for mu in range(4)])


@pytest.mark.parametrize(("roughness", "colors"), [(0.0, 3), (0.15, 3), (0.25, 2)])
def test_only_the_true_extents_are_accepted(tmp_path, roughness, colors):
    links = rough_field(roughness, colors)
    path = bare_file(tmp_path / "cfg", links)
    np.testing.assert_array_equal(io.read_gauge(path, lattice=SHAPE), links)
    for wrong in {*itertools.permutations(SHAPE), (6, 4, 4, 4), (3, 4, 2, 16)} - {SHAPE}:
        with pytest.raises(InputError, match="give --lattice=6x4x2x8"):
            io.read_gauge(path, lattice=wrong)


@pytest.mark.parametrize("seed", range(10))
def test_a_hot_start_is_not_accused(tmp_path, seed):
    io.read_gauge(bare_file(tmp_path / "cfg", fields.random_links(seed, SHAPE)), lattice=SHAPE)
