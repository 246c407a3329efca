"""Generates SU(N) gauge fields and measures E and Q along a flow.

A sweep is one heatbath sweep followed by --overrelax overrelaxation sweeps. Ctrl-C, SIGTERM, SIGUSR1 and
SIGUSR2 save the run and stop. A run in --out goes on, and keeps its value of each flag that is left out.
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

    job = run_options.job(flags, flags.out)
    with cluster_options.joined(flags):
        return run_options.summary(generate(job, flags.out))
