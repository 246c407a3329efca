"""The flags and the printed summary that generate, measure and study share."""

import dataclasses
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from absl.flags import FlagValues

from lqcd_gan import definitions
from lqcd_gan.cli import options
from lqcd_gan.cli.command import Output
from lqcd_gan.errors import InputError

if TYPE_CHECKING:
    from lqcd_gan.io import Run
    from lqcd_gan.workflows.simulation.ensemble import EnsembleConfig
    from lqcd_gan.workflows.simulation.measurement import MeasurementConfig


def define_measurement_flags(flags: FlagValues) -> None:
    """Defines the flags of `MeasurementConfig`, and --threads, --backend and --split."""
    for name, choices, text in (
        ("flow", definitions.FLOWS, "How fields are smoothed"),
        ("charge", definitions.CHARGES, "The definition of Q"),
        ("energy", definitions.ENERGIES, "The definition of E"),
    ):
        options.choice(flags, name, choices[0], choices, f"{text}: {', '.join(choices)}.")
    options.number(
        flags,
        "flow_time",
        None,
        "Flow time t/a^2. Default: the physical time that is 6 at beta = 6.0, which is 1.87 t0.",
        allow_zero=True,
    )
    options.number(
        flags,
        "step_size",
        None,
        "Fixed step in flow time: rho for stout, alpha/6 for ape. Default: adaptive; 0.1 for those two.",
    )
    options.integer(
        flags, "flow_intervals", 20, "Record E and Q after about this many intervals of the flow."
    )
    expected = f"none, or a comma-separated choice of {', '.join(definitions.SAVABLE)}"
    text = f"What to keep beside E(t) and Q(t): {expected}. The Polyakov loop is always kept."
    options.define(flags, "save", "densities", text, _parse_save, expected)
    options.spacing_fm(flags)
    options.precision(flags)
    options.kernels(flags)
    options.integer(flags, "split", 1, "Devices over which each lattice is split, along time.")


def define_ensemble_flags(flags: FlagValues, lattice: str, beta: float, configs: int) -> None:
    """Defines the flags of `EnsembleConfig`, with these defaults."""
    by_beta = "Default: chosen for beta."
    options.lattice(flags, lattice, "All even.")
    options.beta(flags, beta)
    options.integer(flags, "colors", 3, "The N of SU(N), from 2 to 8.", minimum=2)
    options.integer(flags, "configs", configs, "Measurements in all. Raise it to extend a run.")
    options.seed(flags)
    options.integer(
        flags,
        "chains",
        None,
        "Independent Markov chains, which share the measurements. Default: enough to fill the devices.",
    )
    options.integer(flags, "sweeps", None, f"Sweeps between measurements. {by_beta}")
    options.integer(flags, "overrelax", None, f"Overrelaxation sweeps in each sweep. {by_beta}", minimum=0)
    options.integer(flags, "hits", 1, "Heatbath updates of each link in each sweep.")
    options.integer(
        flags,
        "thermalization",
        None,
        f"The least sweeps before measuring; more until the plaquette and the charge have settled. {by_beta}",
        minimum=0,
    )
    text = "The most sweeps to thermalise for while the charge remembers its start; 0 skips that check."
    options.integer(flags, "settling_limit", None, f"{text} {by_beta}", minimum=0)
    define_measurement_flags(flags)


def measurement_config(flags: FlagValues) -> "MeasurementConfig":
    """The configuration that the flags of `define_measurement_flags` describe."""
    from lqcd_gan.workflows.simulation.measurement import MeasurementConfig

    return _from_flags(MeasurementConfig, flags)


def ensemble_config(flags: FlagValues) -> "EnsembleConfig":
    """The configuration that the flags of `define_ensemble_flags` describe."""
    from lqcd_gan.workflows.simulation.ensemble import EnsembleConfig

    if flags.colors != 3 and not flags["beta"].present:
        raise InputError(f"the default --beta is for SU(3); give one for --colors={flags.colors}")
    return _from_flags(EnsembleConfig, flags, measurement=measurement_config(flags))


def summary(run: "Run", failures: Sequence[str] = ()) -> Output:
    """What a run holds, and how to go on."""
    count = f"{len(run)} measurement{'s' * (len(run) != 1)}"
    lines = [f"{run.path} holds {count} at flow time {run.flow_times[-1]:g}."]
    if len(run):
        lines.append(f"Next: lqcd-gan analyze {shlex.quote(str(run.path))}")
    data = {
        "out": run.path,
        "n": len(run),
        "flags": run.flags,
        "warnings": [
            f"Chain {record.chain}: {record.problem}" for record in run.thermalization if record.problem
        ],
        "failures": list(failures),
    }
    return Output("\n".join(lines), data, failures)


def _parse_save(word: str) -> tuple[str, ...]:
    names = {name.strip() for name in word.lower().split(",")} - {""}
    if names != {"none"} and not names <= set(definitions.SAVABLE):
        raise ValueError
    return tuple(name for name in definitions.SAVABLE if name in names)


def _from_flags(config_type: Any, flags: FlagValues, **given: Any) -> Any:
    names = [field.name for field in dataclasses.fields(config_type) if field.name not in given]
    return config_type(**{name: flags[name].value for name in names}, **given)
