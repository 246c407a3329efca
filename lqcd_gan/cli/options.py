"""Kinds of flag that check their value while it is parsed, and the flags that several commands share."""

import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from absl import flags as absl_flags
from absl.flags import FlagValues

from lqcd_gan import BACKEND_VARIABLE
from lqcd_gan.errors import InputError

_LARGEST_INTEGER = 2**31 - 1  # counts and seeds reach the kernels as 32-bit integers


def define(
    flags: FlagValues, name: str, default: Any, text: str, parse_fn: Callable[[str], Any], expected: str
) -> None:
    """Defines a flag. Where `parse_fn` raises ValueError, the user is told what was `expected`."""

    class Parser(absl_flags.ArgumentParser):
        def parse(self, argument: Any) -> Any:
            try:
                return parse_fn(str(argument).strip())
            except ValueError:
                raise ValueError(f"expected {expected}") from None

    absl_flags.DEFINE(Parser(), name, default, text, flags, absl_flags.ArgumentSerializer())


def integer(flags: FlagValues, name: str, default: int | None, text: str, minimum: int = 1) -> None:
    """Defines a flag for a whole number of at least `minimum`."""

    def parse(word: str) -> int:
        value = float(word)  # so that 1e6 is a count too
        if not (value.is_integer() and minimum <= value <= _LARGEST_INTEGER):
            raise ValueError
        return int(value)

    define(flags, name, default, text, parse, f"a whole number from {minimum} to {_LARGEST_INTEGER}")


def number(flags: FlagValues, name: str, default: float | None, text: str, allow_zero: bool = False) -> None:
    """Defines a flag for a finite, positive number."""

    def parse(word: str) -> float:
        value = float(word)
        if not math.isfinite(value) or value < 0 or (value == 0 and not allow_zero):
            raise ValueError
        return value

    define(
        flags, name, default, text, parse, f"a finite number {'of 0 or more' if allow_zero else 'above 0'}"
    )


def choice(flags: FlagValues, name: str, default: str | None, choices: Sequence[str], text: str) -> None:
    """Defines a flag for one of a few lower-case words."""
    expected = f"one of {', '.join(choices)}"
    define(flags, name, default, text, lambda word: choices[choices.index(word.lower())], expected)


def boolean(flags: FlagValues, name: str, text: str) -> None:
    """Defines a switch that is off by default."""
    absl_flags.DEFINE_boolean(name, False, text, flag_values=flags)


def string(flags: FlagValues, name: str, default: str | None, text: str) -> None:
    """Defines a flag for free text."""
    absl_flags.DEFINE_string(name, default, text, flag_values=flags)


def path(flags: FlagValues, name: str, default: str | None, text: str) -> None:
    """Defines a flag whose value is a `Path`. Shells leave the ~ in --out=~/run alone, so we expand it."""

    def parse(word: str) -> Path:
        if not word or word.startswith("--"):  # `--out --seed=1` has lost its value
            raise ValueError
        os.fsencode(word)  # a flagfile may hold letters that the locale lacks
        return Path(os.path.expanduser(word))  # noqa: PTH111 (pathlib's raises on an unknown ~name)

    define(flags, name, default, text, parse, "a path, in letters that the locale has")


def out(flags: FlagValues, text: str, default: str | None = None) -> None:
    """Defines --out, which is required unless it has a default."""
    path(flags, "out", default, text if default else f"{text} Required.")

    def require(value: Path | None) -> bool:
        if value is None:
            raise InputError(f"--out is required: {text[0].lower()}{text[1:]}")
        return True

    absl_flags.register_validator("out", require, flag_values=flags)


def lattice(flags: FlagValues, default: str | None = None, text: str = "") -> None:
    """Defines --lattice, whose value is a tuple of four extents."""

    def parse(word: str) -> tuple[int, ...]:
        extents = tuple(int(extent) for extent in re.split("[xX×,]", word))
        if len(extents) != 4 or min(extents) < 1:
            raise ValueError
        return extents

    expected = "four positive extents, time first, such as 24x12x12x12"
    define(flags, "lattice", default, f"Extents, time first: TxXxYxZ. {text}".strip(), parse, expected)


def beta(flags: FlagValues, default: float | None = None, text: str = "") -> None:
    """Defines --beta."""
    number(flags, "beta", default, f"Coupling of the Wilson action. {text}".strip())


def spacing_fm(flags: FlagValues) -> None:
    """Defines --spacing_fm."""
    number(flags, "spacing_fm", None, "Lattice spacing in fm. Overrides the Necco-Sommer value for beta.")


def seed(flags: FlagValues) -> None:
    """Defines --seed."""
    integer(flags, "seed", 0, "Seed of all random numbers.", minimum=0)


def precision(flags: FlagValues, default: str | None, text: str = "Of the arithmetic") -> None:
    """Defines --precision."""
    choice(flags, "precision", default, ("single", "double"), f"{text}: single or double.")


def kernels(flags: FlagValues) -> None:
    """Defines --threads and --backend, which the dispatcher hands to the kernels."""
    integer(flags, "threads", None, "Threads of the CPU kernels. Default: one for each core we may use.")
    text = "What runs the kernels: auto, the fastest for the device, or xla, which is plain JAX."
    choice(flags, "backend", None, ("auto", "xla"), f"{text} Default: {BACKEND_VARIABLE}, or else auto.")
