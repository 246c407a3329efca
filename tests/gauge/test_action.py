"""The action's value, staples and force describe one function."""

import jax
import numpy as np
import pytest

from lqcd_gan import gauge
from lqcd_gan.errors import InputError
from tests.gauge import plain
from tests.gauge.kernels import KEY

LINKS = plain.random_links(0, (4, 2, 6, 4)).astype("complex64")


def test_total_action_is_the_sum_over_plaquettes():
    expected = 5.7 * 6 * 192 * (1 - plain.plaquette(LINKS))
    assert float(gauge.total_action(LINKS, 5.7)) == pytest.approx(expected, rel=1e-5)
    reflected = gauge.overrelax(LINKS, action=gauge.Action())
    assert float(jax.jit(gauge.total_action)(reflected, 5.7, gauge.Action())) == pytest.approx(
        expected, rel=1e-5
    )


def test_an_action_passes_through_jit_and_the_default_is_wilsons():
    updated = jax.jit(lambda action: gauge.heatbath(KEY, LINKS, 5.7, action=action))(gauge.Action())
    np.testing.assert_allclose(updated, gauge.heatbath(KEY, LINKS, 5.7), atol=1e-6)


@pytest.mark.parametrize("other", [{"rectangle": -1 / 12}, {"boundary": "open"}, {"theta": 1.0}])
def test_other_actions_are_refused(other):
    with pytest.raises(InputError, match=f"{next(iter(other))}=.* is not available"):
        gauge.Action(**other)
