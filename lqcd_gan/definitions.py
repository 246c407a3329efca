"""The names that all layers share. This module loads no JAX, so --help can list them."""

from collections.abc import Sequence
from typing import NamedTuple

from lqcd_gan.errors import InputError

GRADIENT_FLOWS = ("wilson", "symanzik", "zeuthen")
FLOWS = (*GRADIENT_FLOWS, "cooling", "stout", "ape")
CHARGES = ("clover", "rectangle", "5li")
ENERGIES = ("clover", "plaquette")
LINK_DTYPES = {"single": "complex64", "double": "complex128"}

_FLOW_TITLES = {"cooling": "cooling", "stout": "stout smearing", "ape": "APE smearing"}


def check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def lattice_text(shape: Sequence[int]) -> str:
    """Extents as they are typed, such as 24x12x12x12."""
    return "x".join(map(str, shape))


def su3_beta(beta: float | None, colors: int | None) -> float | None:
    """The coupling where it can set a scale: None for a group that is known not to be SU(3)."""
    return beta if colors in (None, 3) else None


class Definition(NamedTuple):
    """What a number called Q means. Charges of different definitions must not be mixed."""

    colors: int | None
    flow: str
    charge: str

    def contradicts(self, other: "Definition") -> bool:
        """An unknown group contradicts none."""
        return any(None not in pair and pair[0] != pair[1] for pair in zip(self, other, strict=True))

    def __str__(self) -> str:
        flow = _FLOW_TITLES.get(self.flow, f"{self.flow.capitalize()} flow")
        return f"SU({self.colors or 'N'}), {flow}, {self.charge.replace('5li', '5Li')} charge"
