"""A number with its error, and the notices that travel with results."""

import dataclasses
import math
from collections.abc import Iterable


@dataclasses.dataclass(frozen=True)
class Estimate:
    """A value with its one-sigma error.

    Attributes:
        value: The central value.
        error: The standard error, or NaN where none can be given.
        doubt: Why the estimate must not be trusted, in a few words; None if it can be.
        parts: Named contributions to `error`, which add in quadrature.
    """

    value: float
    error: float
    doubt: str | None = None
    parts: tuple[tuple[str, float], ...] = ()

    def __str__(self) -> str:
        return f"{self.digits} [unreliable: {self.doubt}]" if self.doubt else self.digits

    @property
    def digits(self) -> str:
        """Such as 5.369(12), for a text that states any doubt by itself."""
        return value_with_error(self.value, self.error)

    @property
    def starred(self) -> str:
        """For a narrow table, where a star stands for the doubt."""
        return self.digits + "*" * bool(self.doubt)

    def as_json(self) -> dict[str, float | str | None]:
        """Returns `value`, `error`, `<part>_error` and, if in doubt, `unreliable`. NaN becomes None."""
        numbers = {"value": self.value, "error": self.error}
        numbers |= {f"{name}_error": error for name, error in self.parts}
        plain = {key: float(number) if math.isfinite(number) else None for key, number in numbers.items()}
        return {**plain, "unreliable": self.doubt} if self.doubt else {**plain}

    def doubted(self, doubt: str | None) -> "Estimate":
        """Returns this estimate marked with `doubt`, unless that is None."""
        return dataclasses.replace(self, doubt=doubt or self.doubt)

    def times(self, factor: float) -> "Estimate":
        """Multiplies by an exact number."""
        return self._mapped(self.value * factor, factor)

    def power(self, exponent: float) -> "Estimate":
        """Raises a positive estimate to a power, propagating the error to first order."""
        return self._mapped(self.value**exponent, exponent * self.value ** (exponent - 1))

    def _mapped(self, value: float, slope: float) -> "Estimate":
        parts = tuple((name, error * abs(slope)) for name, error in self.parts)
        return Estimate(value, self.error * abs(slope), self.doubt, parts)


@dataclasses.dataclass(frozen=True)
class Notice:
    """Something a reader must know about a result.

    Attributes:
        code: A fixed word for scripts, such as `frozen` or `small_box`.
        message: The cause and the cure, in plain sentences.
        doubt: The few words that mark the estimates it makes unreliable; None if it makes none so.
    """

    code: str
    message: str
    doubt: str | None = None


def first_doubt(notices: Iterable[Notice]) -> str | None:
    """The doubt of the first notice that has one."""
    return next((notice.doubt for notice in notices if notice.doubt), None)


def without_repeats(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """The first notice of each code."""
    by_code: dict[str, Notice] = {}
    for notice in notices:
        by_code.setdefault(notice.code, notice)
    return tuple(by_code.values())


def from_parts(value: float, doubt: str | None = None, **parts: float) -> Estimate:
    """Builds an estimate from independent, named contributions to its error."""
    return Estimate(value, math.hypot(*parts.values()), doubt, tuple(parts.items()))


def value_with_error(value: float, *errors: float) -> str:
    """Writes 5.369(12), 190.9(1.7), 1.234(56)e-05 or, with two errors, 190.9(1.7)(1.0).

    The largest error gets two significant digits.
    """
    if not all(map(math.isfinite, (value, *errors))):
        return f"about {value:.3g}, error unknown"
    largest = max(errors)
    if largest == 0:
        return f"{value:.6g}"
    exponent = math.floor(math.log10(max(abs(value), largest)))
    exponent = 0 if -4 < exponent < 7 else exponent
    value, largest, *scaled = (number / 10.0**exponent for number in (value, largest, *errors))
    # The exponent is read after rounding, so that 0.0996 counts as 0.10.
    decimals = max(0, 1 - int(f"{largest:.1e}".partition("e")[2]))
    in_full = round(largest, decimals) >= 1
    brackets = (f"({error:.{decimals}f})" if in_full else f"({error * 10**decimals:.0f})" for error in scaled)
    return f"{value:z.{decimals}f}{''.join(brackets)}" + (f"e{exponent:+03d}" if exponent else "")
