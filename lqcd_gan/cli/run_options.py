"""The flags and the printed summary that generate, measure and study share."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl.flags import FlagValues

from lqcd_gan import definitions
from lqcd_gan.cli import options
from lqcd_gan.cli.command import Output
from lqcd_gan.observables import OBSERVABLES
from lqcd_gan.settings import GENERATION_FLAGS, MEASUREMENT_FLAGS, Settings
from lqcd_gan.workflows.simulation.samplers import SAMPLERS

if TYPE_CHECKING:
    from lqcd_gan.io import Run
    from lqcd_gan.workflows.simulation.ensemble import Job


def define_measurement_flags(flags: FlagValues) -> None:
    """Defines the flags that say how fields are measured, and --threads, --backend and --split."""
    for name, choices, text in (
        ("flow", definitions.FLOWS, "How fields are smoothed"),
        ("charge", definitions.CHARGES, "The definition of Q"),
        ("energy", definitions.ENERGIES, "The definition of E"),
    ):
        options.choice(
            flags, name, getattr(Settings, MEASUREMENT_FLAGS[name]), choices, f"{text}: {', '.join(choices)}."
        )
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
        flags,
        "flow_intervals",
        Settings.flow_intervals,
        "Record E and Q after about this many intervals of the flow.",
    )
    expected = f"none, or a comma-separated choice of {', '.join(OBSERVABLES)}"
    text = f"What to keep beside E(t) and Q(t): {expected}. The Polyakov loop is always kept."
    options.define(flags, "save", ",".join(Settings.save), text, _parse_save, expected)
    options.spacing_fm(flags)
    options.precision(flags, Settings.precision)
    options.kernels(flags)
    options.integer(flags, "split", 1, "Devices over which each lattice is split, along time.")


def define_ensemble_flags(flags: FlagValues, lattice: str, beta: float, configs: int) -> None:
    """Defines all flags of a generated run, with these defaults."""
    by_beta = "Default: chosen for beta."
    options.lattice(flags, lattice, "All even.")
    options.beta(flags, beta)
    options.integer(flags, "colors", Settings.colors, "The N of SU(N), from 2 to 8.", minimum=2)
    options.integer(flags, "configs", configs, "Measurements in all. Raise it to extend a run.")
    options.seed(flags)
    options.string(flags, "start", Settings.start, "Where the chains begin: hot, cold, or a gauge file.")
    algorithms = "; ".join(f"{name}: {text}" for name, text in SAMPLERS.items())
    options.choice(flags, "algorithm", Settings.algorithm, list(SAMPLERS), f"The updates. {algorithms}.")
    options.integer(
        flags,
        "chains",
        None,
        "Independent Markov chains; a run may be given more. Default: enough to fill the devices.",
    )
    options.integer(flags, "sweeps", None, f"Sweeps between measurements. {by_beta}")
    options.integer(flags, "overrelax", None, f"Overrelaxation sweeps in each sweep. {by_beta}", minimum=0)
    options.integer(flags, "hits", Settings.hits, "Heatbath updates of each link in each sweep.")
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


def given(flags: FlagValues, fields: Mapping[str, str] = MEASUREMENT_FLAGS) -> dict[str, Any]:
    """The fields of `Settings` whose flags were typed. A run that goes on keeps its own for the others."""
    return {field: flags[flag].value for flag, field in fields.items() if flags[flag].present}


def job(flags: FlagValues, out: Path) -> "Job":
    """What the flags of `define_ensemble_flags` ask of the run in `out`."""
    from lqcd_gan.workflows.simulation.ensemble import job_for

    defaults: dict[str, Any] = {name: flags[name].default for name in ("lattice", "beta", "seed", "configs")}
    usual = Settings(command="generate", **defaults)
    return job_for(out, given(flags, GENERATION_FLAGS | {"configs": "configs"}), usual, flags.split)


def summary(run: "Run", failures: Sequence[str] = ()) -> Output:
    """What a run holds, and how to go on."""
    from lqcd_gan.workflows.analysis.ensemble_checks import thermalization_notices

    count = f"{len(run)} measurement{'s' * (len(run) != 1)}"
    lines = [f"{run.path} holds {count} at flow time {run.flow_times[-1]:g}."]
    if len(run):
        lines.append(f"Next: lqcd-gan analyze {shlex.quote(str(run.path))}")
    data = {
        "out": run.path,
        "n": len(run),
        "flags": run.flags,
        "warnings": thermalization_notices(run),
        "failures": list(failures),
    }
    return Output("\n".join(lines), data, failures)


def _parse_save(word: str) -> tuple[str, ...]:
    names = {name.strip() for name in word.lower().split(",")} - {""}
    if names != {"none"} and not names <= set(OBSERVABLES):
        raise ValueError
    return tuple(name for name in OBSERVABLES if name in names)
