"""A GPU whose kernels are broken is noticed at first use, and XLA does the work."""

import jax
import pytest

from lqcd_gan import gauge, stencil
from lqcd_gan.errors import InputError
from lqcd_gan.stencil.cuda import self_check
from tests.gauge import plain
from tests.stencil.simulated_gpu import as_gpu, simulated_device

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="the GPU is simulated on a CPU")
LINKS = plain.random_links(0, (2, 2, 2, 4), colors=2).astype("complex64")


def no_such_call(*_):
    raise jax.errors.JaxRuntimeError("NOT_FOUND: No registered implementation for custom call\nand more")


def wrong_arithmetic(code, *launch):
    return simulated_device(code.replace(" fadd ", " fsub "), *launch)


def one_block_only(code, _blocks, *launch):
    return simulated_device(code, 1, *launch)


def wrong_random_numbers(code, *launch):
    """Only the heatbath has this constant, in its generator."""
    return simulated_device(code.replace(str(0x1BD11BDA), "1"), *launch)


@pytest.fixture
def fresh_process(monkeypatch):
    monkeypatch.setattr(self_check, "_verdicts", {})
    jax.clear_caches()
    yield
    jax.clear_caches()


@pytest.mark.parametrize(
    ("device_fn", "fault"),
    [
        (simulated_device, None),
        (no_such_call, "failed (JaxRuntimeError: NOT_FOUND"),
        (wrong_arithmetic, "differed"),
        (one_block_only, "differed"),
        (wrong_random_numbers, "differed"),
    ],
)
def test_the_result_is_right_and_a_fault_is_told_once(fresh_process, caplog, device_fn, fault):
    with as_gpu(device_fn), jax.enable_x64():
        plaquette = jax.jit(jax.vmap(gauge.plaquette))(LINKS[None])
        code = jax.jit(gauge.reunitarize).lower(LINKS).as_text()
    assert plaquette == pytest.approx([plain.plaquette(LINKS)], abs=1e-6)
    assert [fault in message and "\n" not in message for message in caplog.messages] == [True] * bool(fault)
    assert ("custom_call" in code) == (not fault)


def test_the_environment_chooses_the_back_end(monkeypatch):
    def is_plain_xla():
        return "custom_call" not in jax.jit(lambda x: gauge.plaquette(x)).lower(LINKS).as_text()

    for value in ("xla", "auto", " XLA", ""):
        monkeypatch.setenv("LQCD_GAN_BACKEND", value)
        assert is_plain_xla() == ("x" in value.lower())
    monkeypatch.setenv("LQCD_GAN_BACKEND", "fast")
    with pytest.raises(InputError, match="LQCD_GAN_BACKEND"):
        stencil.settings()
