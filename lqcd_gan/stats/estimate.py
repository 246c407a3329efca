"""A number with its error, and the notices that travel with results."""

import collections
import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from lqcd_gan.errors import InputError


class Source(Protocol):
    """One cause of error, which several estimates may share: an ensemble's fluctuations, or a lone error."""

    @property
    def ensemble(self) -> object:
        """Sources are independent of each other unless this is equal."""

    def error_of(self, terms: Sequence[tuple[Any, float]]) -> "Estimate":
        """Has the error, and any doubt, of a sum of (source, slope) of this ensemble."""


@dataclasses.dataclass(frozen=True, eq=False)
class _LoneError:
    error: float

    @property
    def ensemble(self) -> object:
        return self

    def error_of(self, terms: Sequence[tuple[Any, float]]) -> "Estimate":
        return Estimate(0.0, self.error * abs(sum(slope for _, slope in terms)))


@dataclasses.dataclass(frozen=True)
class Estimate:
    """A value with its one-sigma error. Arithmetic carries errors, correlations and doubts to first order.

    Attributes:
        value: The central value.
        error: The standard error, or NaN where none can be given.
        doubt: Why the estimate must not be trusted, in a few words; None if it can be.
        parts: Named contributions to `error`, which add in quadrature.
        sources: (source, slope) for each cause of the error. By default it has one that nothing else shares.
    """

    value: float
    error: float
    doubt: str | None = None
    parts: tuple[tuple[str, float], ...] = ()
    sources: tuple[tuple[Source, float], ...] = dataclasses.field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.sources:
            object.__setattr__(self, "sources", ((_LoneError(self.error), 1.0),))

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

    def __add__(self, other: "Estimate | float") -> "Estimate":
        return propagated(self.value + _value(other), [(self, 1.0), (other, 1.0)])

    def __mul__(self, other: "Estimate | float") -> "Estimate":
        return propagated(self.value * _value(other), [(self, _value(other)), (other, self.value)])

    def __pow__(self, exponent: float) -> "Estimate":
        return propagated(math.pow(self.value, exponent), [(self, exponent * self.value ** (exponent - 1))])

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Estimate":
        return -1 * self

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return self + -other

    def __rsub__(self, other: float) -> "Estimate":
        return -self + other

    def __truediv__(self, other: "Estimate | float") -> "Estimate":
        return self * other**-1.0

    def __rtruediv__(self, other: float) -> "Estimate":
        return self**-1 * other


def _value(number: Estimate | float) -> float:
    return number.value if isinstance(number, Estimate) else number


def propagated(value: float, slopes: Iterable[tuple[Estimate | float, float]]) -> Estimate:
    """The estimate of a function that has this value, given (argument, derivative). A fit is one too."""
    uncertain = [(each, slope) for each, slope in slopes if isinstance(each, Estimate)]
    sources = tuple((source, inner * slope) for each, slope in uncertain for source, inner in each.sources)
    if len(uncertain) == 1:
        ((only, slope),) = uncertain
        parts = tuple((name, error * abs(slope)) for name, error in only.parts)
        return Estimate(value, only.error * abs(slope), only.doubt, parts, sources)
    by_ensemble = collections.defaultdict(list)
    for term in sources:
        by_ensemble[term[0].ensemble].append(term)
    if None in by_ensemble and any(isinstance(name, str) for name in by_ensemble):
        raise InputError("these estimates may be correlated; name the ensemble of each, or of none")
    shares = [terms[0][0].error_of(terms) for terms in by_ensemble.values()]
    known = all(math.isfinite(each.error) for each, _ in uncertain)
    doubt = next((each.doubt for each in (*(each for each, _ in uncertain), *shares) if each.doubt), None)
    return Estimate(
        value, math.hypot(*(each.error for each in shares)) if known else math.nan, doubt, (), sources
    )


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

    def __str__(self) -> str:
        return self.message

    def as_json(self) -> dict[str, str]:
        """One entry of `warnings`, in every command."""
        return {"code": self.code, "message": self.message}


def first_doubt(notices: Iterable[Notice]) -> str | None:
    """The doubt of the first notice that has one."""
    return next((notice.doubt for notice in notices if notice.doubt), None)


def without_repeats(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """The first notice of each code."""
    by_code: dict[str, Notice] = {}
    for notice in notices:
        by_code.setdefault(notice.code, notice)
    return tuple(by_code.values())


def from_parts(value: float, doubt: str | None = None, **parts: Estimate | float) -> Estimate:
    """Builds an estimate from independent, named errors. One given as an estimate keeps its sources."""
    given = {
        name: part if isinstance(part, Estimate) else Estimate(0.0, part) for name, part in parts.items()
    }
    errors = {name: part.error for name, part in given.items()}
    sources = tuple(term for part in given.values() for term in part.sources)
    return Estimate(value, math.hypot(*errors.values()), doubt, tuple(errors.items()), sources)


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
