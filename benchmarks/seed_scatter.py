"""Whether the errors of real runs agree with their scatter over seeds, where the field flips between phases.

`python -m benchmarks.seed_scatter FOLDER [SEEDS]` generates into FOLDER, and resumes if it is run again.
"""

import contextlib
import io
import json
import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

from lqcd_gan import cli

FLAGS = "--lattice=4x12x12x12 --beta=5.69 --configs=1000 --save=none --flow_intervals=2"
FIRST_SEED = 24  # lower seeds helped to choose the method, and so cannot judge it


def output_of(*words):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert cli.main([*words, "--json"]) == 0
    return json.loads(printed.getvalue())


def row(name, estimates):
    values, errors = (np.array([each[part] for each in estimates]) for part in ("value", "error"))
    scatter, typical = values.std(ddof=1), np.sqrt(np.mean(errors**2))
    flagged = sum("unreliable" in each for each in estimates)
    return name, values.mean(), scatter, typical, scatter / typical, (2 * len(values) - 2) ** -0.5, flagged


def main(folder, seeds="20"):
    results = []
    for seed in range(FIRST_SEED, FIRST_SEED + int(seeds)):
        out = str(Path(folder, f"seed-{seed}"))
        output_of("generate", *FLAGS.split(), f"--seed={seed}", f"--out={out}")
        results.append(output_of("analyze", out))
    rows = [row(name, [each[name] for each in results]) for name in ("q2", "plaquette", "polyakov")]
    headers = "Quantity", "Mean", "Scatter", "Error (rms)", "Ratio", "Its relative error", "Flagged"
    print(tabulate(rows, headers, "github", floatfmt=".3g"))


if __name__ == "__main__":
    main(*sys.argv[1:])
