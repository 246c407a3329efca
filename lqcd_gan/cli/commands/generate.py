"""Generates SU(N) gauge fields from a hot start and measures E and Q along a flow.

A sweep is one heatbath sweep followed by --overrelax overrelaxation sweeps. The same command on the same
--out resumes the run. Ctrl-C, SIGTERM, SIGUSR1 and SIGUSR2 save it and stop.
"""

from absl.flags import FlagValues

from lqcd_gan.cli import cluster_options, options, run_options
from lqcd_gan.cli.command import Output

ARGUMENTS = ""


def define_flags(flags: FlagValues) -> None:
    options.out(flags, "The run folder.")
    run_options.define_ensemble_flags(flags, lattice="24x12x12x12", beta=6.0, configs=100)
    cluster_options.define(flags)


def run(flags: FlagValues) -> Output:
    from lqcd_gan.workflows.simulation.ensemble import generate

    config = run_options.ensemble_config(flags)
    with cluster_options.joined(flags):
        return run_options.summary(generate(config, flags.out))
