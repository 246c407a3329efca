"""What a gauge file says about itself, in the same terms for every format."""

import dataclasses
import decimal
import math
from typing import NamedTuple

import numpy as np

from lqcd_gan.definitions import lattice_text
from lqcd_gan.errors import InputError

# Many codes sum the plaquette in single precision, however many digits they then print.
SUMMATION_ERROR = 1e-5
# The value under which our own files record that their beta is that of the Wilson action without quarks.
WILSON_ACTION = "WILSON_QUENCHED"
FETCH_AGAIN = "copy it again from its source"


class StatedValue(NamedTuple):
    """A number in a header, and how far the value computed from the links may be from it."""

    value: float
    tolerance: float


@dataclasses.dataclass(frozen=True)
class GaugeHeader:
    """The facts of a gauge file that are known without reading its links.

    Attributes:
        format: "nersc", "ildg", "scidac", "milc" or "openqcd".
        shape: The extents (t, x, y, z).
        colors: N of SU(N).
        rows: How many rows of each matrix are stored: N, or N - 1.
        stored_dtype: The complex type on disk, with its byte order.
        offset: The position of the first link, in bytes.
        checksum: The format's 32-bit checksums; empty if the file has none.
        plaquette: The stated mean of Re tr U_μν / N.
        link_trace: The stated mean of Re tr U_μ / N.
        number: The stated configuration number. Some codes write the same number into every file.
        stated_beta: The stated coupling, of whatever action made the field.
        wilson_action: Whether the file says that this is the Wilson action without quarks.
        shape_assumed: Whether `shape` is the caller's, because the file gives none.
    """

    format: str
    shape: tuple[int, ...]
    colors: int
    rows: int
    stored_dtype: np.dtype
    offset: int = 0
    checksum: tuple[int, ...] = ()
    plaquette: StatedValue | None = None
    link_trace: StatedValue | None = None
    number: int | None = None
    stated_beta: float | None = None
    wilson_action: bool = False
    shape_assumed: bool = False

    def __post_init__(self) -> None:
        if len(self.shape) != 4 or min(self.shape) < 1:
            raise InputError(f"its header claims the impossible lattice {self.lattice}; {FETCH_AGAIN}")
        if self.colors < 2 or self.rows not in (self.colors, min(self.colors - 1, 2)):
            raise InputError(f"its header claims {self.rows} rows of SU({self.colors}); {FETCH_AGAIN}")
        if self.rows < self.colors and self.colors > 3:
            raise InputError(f"SU({self.colors}) links cannot be read from {self.rows} rows; store all rows")

    @property
    def beta(self) -> float | None:
        """The coupling, if it is known to be the Wilson action's: any other would give a wrong scale."""
        return self.stated_beta if self.wilson_action else None

    @property
    def precision(self) -> str:
        """The precision on disk, "single" or "double"."""
        return "single" if self.stored_dtype.itemsize == 8 else "double"

    @property
    def lattice(self) -> str:
        """The extents as text, time first: "24x12x12x12"."""
        return lattice_text(self.shape)

    @property
    def extents_xyzt(self) -> tuple[int, ...]:
        """The extents in the order of every format but openQCD's."""
        return (*self.shape[1:], self.shape[0])

    @property
    def link_bytes(self) -> int:
        """The size of the links on disk."""
        return math.prod(self.shape) * 4 * self.rows * self.colors * self.stored_dtype.itemsize

    def require_link_bytes(self, present: int) -> None:
        """Refuses a header whose lattice would not fill exactly the bytes that are there."""
        if present != self.link_bytes:
            cause = "truncated, or its header is wrong" if present < self.link_bytes else "too long"
            raise InputError(
                f"it is {cause}: a {self.lattice} lattice in {self.precision} precision needs "
                f"{self.link_bytes:,} bytes of links and it has {present:,}; {FETCH_AGAIN}"
            )


def time_first(extents_xyzt: list[int]) -> tuple[int, ...]:
    """Reorders extents (x, y, z, t) to (t, x, y, z)."""
    return (*extents_xyzt[-1:], *extents_xyzt[:-1])


def damaged_entry(name: str, text: str | None) -> InputError:
    """The error for a header entry that is missing or makes no sense."""
    fault = f"lacks {name}" if text is None else f"has the unusable {name} {text[:40]!r}"
    return InputError(f"its header {fault}; {FETCH_AGAIN}")


def required_integer(name: str, text: str | None, base: int = 10) -> int:
    """Parses a header entry without which the file cannot be read or verified."""
    try:
        return int((text or "")[:30], base)
    except ValueError:
        raise damaged_entry(name, text) from None


def optional_integer(text: str | None) -> int | None:
    """Parses an entry that only describes the field; one that is no count is as good as absent."""
    return int(text) if text and text.isdecimal() and len(text) < 19 else None


def optional_real(text: str | None) -> float | None:
    """Parses an entry that only describes the field; one that is no number is as good as absent."""
    try:
        value = float(text or "")
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def stated_value(name: str, text: str | None) -> StatedValue | None:
    """Parses a plaquette or link trace. Codes that have not computed one leave it blank or write zero."""
    if not text:
        return None
    value = optional_real(text)
    if value is None:
        raise damaged_entry(name, text)
    if value == 0:
        return None
    last_digit = 10.0 ** int(decimal.Decimal(text).as_tuple().exponent)
    return StatedValue(value, SUMMATION_ERROR + last_digit)


def starts_with_unit_row(data: bytes, dtype: np.dtype, colors: int) -> bool:
    """Whether the bytes begin with a row of a unitary matrix, which other data hardly ever do."""
    if len(data) < colors * dtype.itemsize:
        return False
    with np.errstate(all="ignore"):
        return bool(abs(np.sum(np.abs(np.frombuffer(data, dtype, colors)) ** 2) - 1) < 1e-3)


def betas_differ(one: float | None, other: float | None) -> bool:
    """Whether both couplings are known, and differ by more than a header's rounding."""
    return one is not None and other is not None and not math.isclose(one, other, rel_tol=1e-6)
